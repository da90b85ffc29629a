package cloud

import (
	"context"
	"encoding/json"
)

func (s Source) digitalOcean(ctx context.Context) (Identity, error) {
	var metadata struct {
		Hostname  string      `json:"hostname"`
		DropletID json.Number `json:"droplet_id"`
	}
	service := s.service(nil, linkLocal)
	err := service.json(ctx, "/metadata/v1.json", &metadata)
	droplet := metadata.DropletID.String()
	if err == nil && droplet == "" {
		droplet, err = service.text(ctx, "/metadata/v1/id")
	}
	if err != nil {
		return Identity{}, err
	}
	id := Identity{NodeName: metadata.Hostname, Hostname: metadata.Hostname}
	id.ProviderID, err = providerID("digitalocean://", droplet)
	return id, err
}
