package cloud

import "context"

func (s Source) hetzner(ctx context.Context) (Identity, error) {
	values, err := getAll(ctx, s.service(nil, linkLocal).text, "/hetzner/v1/metadata/", "hostname", "instance-id")
	if err != nil {
		return Identity{}, err
	}
	id := Identity{NodeName: values[0], Hostname: values[0]}
	id.ProviderID, err = providerID("hcloud://", values[1])
	return id, err
}
