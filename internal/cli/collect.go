package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func newCollectCommand() *cobra.Command {
	return &cobra.Command{Use: "collect", Hidden: true, RunE: func(*cobra.Command, []string) error {
		return failed(errors.ErrUnsupported)
	}}
}
