// Errand is a ready-made agent, for a terminal, a browser, Telegram and Slack.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/errand/errand/cmd/errand/internal/terminal"
)

const about = `A durable chat agent with memory, files, reminders and MCP tools.

Environment:
  OPENAI_API_KEY, ANTHROPIC_API_KEY   a model's key; with none, a demo model answers
  OPENAI_BASE_URL                     an OpenAI-compatible gateway, or a local server
  DATABASE_URL                        Postgres, in the place of the data folder
  ERRAND_SCHEMA                       the Postgres schema (default "errand")
  ERRAND_SECRET_KEY                   32 or more characters that encrypt MCP credentials`

func main() {
	root := &cobra.Command{Use: "errand", Long: about, Version: version(), SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(serveCommand(), chatCommand(), backupCommand(), copyCommand())
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	switch err := root.Execute(); {
	case errors.Is(err, terminal.ErrInterrupted):
		os.Exit(130)
	case errors.Is(err, terminal.ErrFailed):
		os.Exit(1)
	case err != nil:
		fmt.Fprintln(os.Stderr, "errand:", explain(err))
		os.Exit(1)
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// untilSignal returns a context that the first of the signals ends. A second
// one kills the process, which loses nothing.
func untilSignal(also ...os.Signal) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), append(also, syscall.SIGTERM)...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
