package credentials

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"nodetrust/internal/check"
	"nodetrust/internal/evidence"
	"nodetrust/internal/model/kubelet"
)

//go:embed eks_role_unmapped.md
var eksRoleUnmappedPage string

var eksRoleUnmapped = &check.Rule{
	Link:     check.Credentials,
	Name:     "eks-role-unmapped",
	Page:     eksRoleUnmappedPage,
	Symptoms: []string{"Unauthorized"},
	Explains: downstream,
	Run:      runEksRoleUnmapped,
}

func runEksRoleUnmapped(p *check.Pass) {
	for _, k := range kubelet.All(p.Evidence) {
		if k.Distro != kubelet.EKS || k.Kubeconfig == nil || k.Kubeconfig.Exec.Text == "" {
			continue
		}
		switch node := k.Node(p.Evidence); {
		case node != nil && node.Conditions.Is("Ready"):
			p.Holds()
		case p.AWSAuth != nil && len(p.AWSAuth.NodeRoles()) == 0:
			p.Warn(check.Finding{
				Subject: k.Subject(), Node: k.Name.Text, Title: "may have no identity in the cluster", Cause: "no mapping", Symptom: "Unauthorized",
				Message:  "The node logs in with its IAM role, and aws-auth maps no role to system:nodes. Only an access entry can still admit it.",
				Evidence: []evidence.Fact{k.Kubeconfig.Exec.Says("logs in with its IAM role"), p.AWSAuth.Says("maps no role of nodes")},
				Fix: check.Fix{Summary: "If `aws eks list-access-entries --cluster-name NAME` lacks the role, add it: " +
					"`aws eks create-access-entry --cluster-name NAME --type EC2_LINUX --principal-arn ROLE`"},
			})
		default:
			p.Unknown("the node's role, from `aws sts get-caller-identity`, to compare with aws-auth and `aws eks list-access-entries`")
		}
	}
	roles := p.AWSAuth.NodeRoles()
	for _, role := range roles {
		account, name, _ := strings.Cut(role.ARN.Text, ":role/")
		bare := account + ":role/" + path.Base(name)
		if !strings.Contains(name, "/") || !role.ARN.Usable() || slices.ContainsFunc(roles, func(r evidence.RoleMapping) bool { return r.ARN.Text == bare }) {
			continue
		}
		p.Error(check.Finding{
			Subject: "Nodes of the role " + path.Base(name), Title: "cannot log in", Symptom: "Unauthorized",
			Message:  fmt.Sprintf("aws-auth maps the role with its path, /%s/. A session's ARN has no path, so that entry never matches.", path.Dir(name)),
			Evidence: []evidence.Fact{role.ARN.Says("maps %s", role.ARN.Text)},
			Fix:      check.Fix{Summary: fmt.Sprintf("Map %s instead: `kubectl -n kube-system edit configmap aws-auth`. An access entry, by contrast, takes the path.", bare)},
		})
	}
}
