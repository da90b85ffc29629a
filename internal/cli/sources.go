package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"nodetrust/internal/evidence"
	"nodetrust/internal/load"
)

// sourceFlags says where evidence comes from besides paths.
type sourceFlags struct{}

func (*sourceFlags) register(*cobra.Command) {}

func (*sourceFlags) gather(cmd *cobra.Command, paths []string, now time.Time) (*evidence.Evidence, error) {
	if len(paths) == 0 {
		return nil, errors.New("nothing to check: give files, folders or archives, or - for standard input")
	}
	return load.Paths(paths, cmd.InOrStdin(), load.Options{Now: now})
}
