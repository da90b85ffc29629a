package evidence

import "slices"

// Access is who may do what.
type Access struct {
	ClusterRoles        Index[*ClusterRole]
	ClusterRoleBindings Index[*ClusterRoleBinding]
	// AWSAuth is EKS's aws-auth ConfigMap.
	AWSAuth *AWSAuth
	// AccessEntries is what `aws eks` printed of them. One that is only listed has just its ARN.
	AccessEntries []RoleMapping
	// InstanceRoles holds the ARNs of the roles that nodes are seen to have.
	InstanceRoles []Value
}

// ClusterRole is an RBAC ClusterRole.
type ClusterRole struct {
	Meta
	Rules []PolicyRule
	// Aggregated is set when a controller fills in the rules.
	Aggregated bool
}

// PolicyRule is one rule of a role.
type PolicyRule struct {
	Verbs, Groups, Resources, Names []string
}

// ClusterRoleBinding is an RBAC ClusterRoleBinding.
type ClusterRoleBinding struct {
	Meta
	Role string
	// Users holds service accounts too, under their user names.
	Users, Groups []string
}

// AWSAuth maps IAM roles to users.
type AWSAuth struct {
	Meta
	Roles []RoleMapping
}

// RoleMapping is an entry of aws-auth's mapRoles, or an access entry.
type RoleMapping struct {
	ARN, Username Value
	Groups        []string
}

// NodeRoles returns the mappings of nodes that run a kubelet of their own; Fargate's are left out.
func (a *AWSAuth) NodeRoles() []RoleMapping {
	if a == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(a.Roles), func(role RoleMapping) bool {
		return !slices.Contains(role.Groups, "system:nodes") || slices.Contains(role.Groups, "system:node-proxier")
	})
}
