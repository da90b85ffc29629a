// Package cli holds the commands, their flags and their exit statuses. It judges nothing.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// Exit statuses, shared by all commands.
const (
	statusOK     = 0
	statusFailed = 1 // the command ran, and its answer is bad news
	statusUsage  = 2 // a wrong call or unusable input
)

// exitError ends a command with a status other than statusUsage. A nil err prints nothing.
type exitError struct {
	status int
	err    error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }
func (e *exitError) Unwrap() error { return e.err }

// failed marks err as bad news and not as a wrong call. Pass nil when the output already says why.
func failed(err error) error { return &exitError{status: statusFailed, err: err} }

// Main runs the command line and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	err := newRootCommand().ExecuteContext(ctx)
	if err == nil {
		return statusOK
	}
	status := statusUsage
	if exit, ok := errors.AsType[*exitError](err); ok {
		status, err = exit.status, exit.err
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "nodetrust:", err)
	}
	return status
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "nodetrust",
		Short:         "Get Kubernetes nodes to join, and learn why when they don't",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newApproverCommand(), newNodeNameCommand())
	return root
}
