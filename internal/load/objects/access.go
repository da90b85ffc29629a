package objects

import "nodetrust/internal/evidence"

func accessKinds() []kind {
	const rbac = "rbac.authorization.k8s.io"
	return []kind{
		clusterScoped(indexed(rbac, "ClusterRole",
			func(ev *evidence.Evidence) *evidence.Index[*evidence.ClusterRole] { return &ev.ClusterRoles }, decodeClusterRole)),
		clusterScoped(indexed(rbac, "ClusterRoleBinding",
			func(ev *evidence.Evidence) *evidence.Index[*evidence.ClusterRoleBinding] {
				return &ev.ClusterRoleBindings
			}, decodeBinding)),
	}
}

func decodeClusterRole(n node, meta evidence.Meta) *evidence.ClusterRole {
	return &evidence.ClusterRole{Meta: meta, Aggregated: !n.Get("aggregationRule").IsNull(), Rules: each(n.get("rules"), func(r node) evidence.PolicyRule {
		return evidence.PolicyRule{
			Verbs: r.Get("verbs").Strs(), Groups: r.Get("apiGroups").Strs(), Resources: r.Get("resources").Strs(), Names: r.Get("resourceNames").Strs(),
		}
	})}
}

func decodeBinding(n node, meta evidence.Meta) *evidence.ClusterRoleBinding {
	binding := &evidence.ClusterRoleBinding{Meta: meta, Role: n.str("roleRef", "name")}
	for subject := range n.Get("subjects").Items() {
		switch name := subject.Get("name").Str(); subject.Get("kind").Str() {
		case "User":
			binding.Users = append(binding.Users, name)
		case "Group":
			binding.Groups = append(binding.Groups, name)
		case "ServiceAccount":
			binding.Users = append(binding.Users, "system:serviceaccount:"+subject.Get("namespace").Str()+":"+name)
		}
	}
	return binding
}

// decodeAWSAuth returns nil for any other ConfigMap.
func decodeAWSAuth(n node, meta evidence.Meta) *evidence.AWSAuth {
	if meta.Name != "aws-auth" {
		return nil
	}
	auth := &evidence.AWSAuth{Meta: meta}
	roles := n.get("data", "mapRoles")
	for _, list := range roles.documents([]byte(roles.Str())) {
		auth.Roles = append(auth.Roles, each(list, func(role node) evidence.RoleMapping {
			return evidence.RoleMapping{ARN: role.value("rolearn"), Username: role.value("username"), Groups: role.Get("groups").Strs()}
		})...)
	}
	return auth
}
