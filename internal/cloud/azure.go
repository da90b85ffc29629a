package cloud

import (
	"context"
	"net/http"
	"strings"
)

func (s Source) azure(ctx context.Context) (Identity, error) {
	var metadata struct {
		Compute struct {
			Name       string `json:"name"`
			ResourceID string `json:"resourceId"`
			ScaleSet   string `json:"vmScaleSetName"`
			OSProfile  struct {
				ComputerName string `json:"computerName"`
			} `json:"osProfile"`
		} `json:"compute"`
	}
	service := s.service(http.Header{"Metadata": {"true"}}, linkLocal)
	err := service.json(ctx, "/metadata/instance?api-version=2021-10-01", &metadata)
	if err != nil {
		return Identity{}, err
	}
	vm := metadata.Compute
	name := vm.Name
	if vm.ScaleSet != "" || strings.Contains(strings.ToLower(vm.ResourceID), "/virtualmachinescalesets/") {
		name = vm.OSProfile.ComputerName
	}
	name = strings.ToLower(name)
	id := Identity{NodeName: name, Hostname: name}
	if vm.ResourceID != "" {
		id.ProviderID, err = azureProviderID(vm.ResourceID)
	}
	return id, err
}

// azureProviderID lowers the case of the resource group alone, as the controller does.
func azureProviderID(resourceID string) (string, error) {
	segments := strings.Split(strings.TrimPrefix(resourceID, "/"), "/")
	// subscriptions/ID/resourceGroups/GROUP/providers/...
	if len(segments) > 3 && strings.EqualFold(segments[2], "resourceGroups") {
		segments[3] = strings.ToLower(segments[3])
	}
	return providerID("azure:///", segments...)
}
