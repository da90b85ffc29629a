package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func newFixCommand() *cobra.Command {
	return &cobra.Command{Use: "fix", Hidden: true, RunE: func(*cobra.Command, []string) error {
		return failed(errors.ErrUnsupported)
	}}
}
