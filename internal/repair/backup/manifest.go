package backup

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"
)

const (
	// manifestName has no extension, so that `kubectl apply -R` and its like pass over it.
	manifestName  = "MANIFEST"
	formatVersion = 1
)

// manifest describes one backup. Its format is a promise to users: see docs/fix.md.
type manifest struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Files   []entry   `json:"files"`
	Folders []string  `json:"folders,omitempty"` // that the write makes, outermost first
}

type entry struct {
	Path   string `json:"path"`
	Before digest `json:"before"`
	After  digest `json:"after"`
	Copy   string `json:"copy,omitempty"` // the old file, beside the manifest
}

type digest struct {
	Kind   Kind   `json:"kind"`
	SHA256 string `json:"sha256,omitempty"`
	Target string `json:"target,omitempty"`
}

func (e entry) name() string { return filepath.FromSlash(e.Path) }

// parseManifest trusts nothing in it: a backup can come with someone else's files.
func parseManifest(data []byte) (*manifest, error) {
	var m manifest
	err := json.Unmarshal(data, &m)
	switch {
	case m.Version > formatVersion:
		return nil, fmt.Errorf("it has format version %d; use the newer nodetrust that made it", m.Version)
	case err != nil:
		return nil, fmt.Errorf("its manifest is damaged: %w", err)
	case m.Version != formatVersion:
		return nil, fmt.Errorf("its manifest is damaged: it has format version %d", m.Version)
	}
	paths := append([]string(nil), m.Folders...)
	for _, e := range m.Files {
		paths = append(paths, e.Path)
		saved := e.Before.Kind == File && e.Copy != "" && !strings.ContainsAny(e.Copy, `/\`)
		if !saved && e.Before.Kind != Absent && e.Before.Kind != Link {
			return nil, fmt.Errorf("its manifest is damaged: it does not say what %q was", e.Path)
		}
	}
	for _, path := range paths {
		if name := filepath.FromSlash(path); !filepath.IsLocal(name) || name != filepath.Clean(name) || name == "." {
			return nil, fmt.Errorf("its manifest names %q, which is not below the folder that it is for", path)
		}
	}
	return &m, nil
}
