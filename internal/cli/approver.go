package cli

import (
	"errors"

	"github.com/spf13/cobra"
)

func newApproverCommand() *cobra.Command {
	return &cobra.Command{Use: "approver", Hidden: true, RunE: func(*cobra.Command, []string) error {
		return failed(errors.ErrUnsupported)
	}}
}
