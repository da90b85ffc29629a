package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func newNodeNameCommand() *cobra.Command {
	return &cobra.Command{Use: "node-name", Hidden: true, RunE: func(*cobra.Command, []string) error {
		return failed(errors.ErrUnsupported)
	}}
}
