package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

// nowFlag is --now.
type nowFlag struct{ at time.Time }

func (n *nowFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(n, "now", "judge at this `RFC3339` time, such as when the evidence was saved")
}

func (n *nowFlag) time() time.Time {
	if n.at.IsZero() {
		n.at = time.Now().Truncate(time.Second)
	}
	return n.at.UTC()
}

func (n *nowFlag) Set(text string) (err error) {
	if n.at, err = time.Parse(time.RFC3339, text); err != nil {
		return errors.New("write the time as 2026-03-01T10:00:00Z")
	}
	return nil
}

func (n *nowFlag) String() string { return "" }
func (n *nowFlag) Type() string   { return "time" }

// completeWith offers a flag's values to the shell.
func completeWith(cmd *cobra.Command, flag string, values func() []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return values(), cobra.ShellCompDirectiveNoFileComp
	}))
}
