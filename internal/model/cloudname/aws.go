package cloudname

import (
	"net/netip"
	"strings"
)

// AWSPrivateDNSName returns EC2's private DNS name for the instance in zone that calls itself
// hostname, whatever domain DHCP gave it. It reports false when hostname is not one that EC2 makes,
// or zone names no region.
func AWSPrivateDNSName(hostname, zone string) (string, bool) {
	label, region := FirstLabel(hostname), awsRegion(zone)
	switch {
	case region == "" || !isIPName(label) && !isInstanceID(label):
		return "", false
	case region == "us-east-1":
		return label + ".ec2.internal", true
	}
	return label + "." + region + ".compute.internal", true
}

// IsAWSPrivateDNSName reports whether name has the form of EC2's private DNS names.
func IsAWSPrivateDNSName(name string) bool {
	label, domain, _ := strings.Cut(name, ".")
	return (isIPName(label) || isInstanceID(label)) &&
		(domain == "ec2.internal" || strings.HasSuffix(domain, ".compute.internal"))
}

// awsRegion ends a zone at its first number, which also suits Local and Wavelength Zones such as
// us-west-2-lax-1a.
func awsRegion(zone string) string {
	const digits = "0123456789"
	start := strings.IndexAny(zone, digits)
	if start < 0 || strings.Count(zone[:start], "-") < 2 {
		return ""
	}
	return strings.TrimSuffix(zone, strings.TrimLeft(zone[start:], digits))
}

func isIPName(label string) bool {
	address, ok := strings.CutPrefix(label, "ip-")
	_, err := netip.ParseAddr(strings.ReplaceAll(address, "-", "."))
	return ok && err == nil
}

func isInstanceID(label string) bool {
	id, ok := strings.CutPrefix(label, "i-")
	return ok && id != "" && strings.Trim(id, "0123456789abcdef") == ""
}
