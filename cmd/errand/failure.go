package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/cmd/errand/internal/terminal"
	"github.com/errand/errand/model"
)

var storeRemedies = []struct {
	err    error
	remedy string
}{
	{errand.ErrInUse, "stop that process, or name another folder with --data"},
	{errand.ErrNewerFormat, "run a newer errand"},
	{errand.ErrDamaged, "restore a backup, or name another folder with --data"},
	{errand.ErrDiskFull, "free some space"},
}

// inOurTerms rewords the library's errors for someone who wrote no Config.
var inOurTerms = strings.NewReplacer(
	"errand: Config.SecretKey", "ERRAND_SECRET_KEY",
	"errand: Config.Store: the schema's name", "ERRAND_SCHEMA",
	"errand: Config.Store", "DATABASE_URL",
	"errand: Config.MCP.Servers", "--mcp: server ",
	" or Config.APIKey", "",
	" or Config.BaseURL", "",
	"Config.BaseURL or ", "",
	"errand: ", "",
)

// explain words an error as one line, with its remedy.
func explain(err error) string {
	text := terminal.Line(inOurTerms.Replace(err.Error()))
	for _, known := range storeRemedies {
		if errors.Is(err, known.err) {
			return text + "; " + known.remedy
		}
	}
	if errors.Is(err, errand.ErrUnavailable) && database().URL != "" {
		return text + "; check DATABASE_URL, and that Postgres is running"
	}
	return text
}

var modelRemedies = map[model.Class]string{
	model.BadKey:      "check the key in OPENAI_API_KEY or ANTHROPIC_API_KEY",
	model.NoCredit:    "add credit to the provider's account",
	model.Invalid:     "check --model and --provider",
	model.Unavailable: "check the network and the provider's address",
}

// advised adds a remedy to a provider's errors, and logs the cause of those
// that the agent retries, which it does for minutes.
type advised struct {
	model.Provider
	logger *slog.Logger
}

func (a advised) Generate(ctx context.Context, req *model.Request) (*model.Response, error) {
	resp, err := a.Provider.Generate(ctx, req)
	original, ok := errors.AsType[*model.Error](err)
	if !ok {
		return resp, err
	}
	failure := *original
	if remedy := modelRemedies[failure.Class]; remedy != "" && failure.Err != nil {
		failure.Err = fmt.Errorf("%w; %s", failure.Err, remedy)
	} else if remedy != "" {
		failure.Message = strings.TrimPrefix(strings.TrimSuffix(failure.Message, ".")+"; "+remedy, "; ")
	}
	if failure.Temporary() {
		a.logger.Warn("retrying for up to five minutes", "error", &failure)
	}
	return nil, &failure
}

func newLogger(w io.Writer) *slog.Logger {
	return slog.New(unrepeated{slog.NewTextHandler(w, nil)})
}

// unrepeated drops the agent's records of the failures that this program reports with their cause.
type unrepeated struct{ slog.Handler }

func (h unrepeated) Handle(ctx context.Context, r slog.Record) error {
	if strings.HasPrefix(r.Message, "errand: a turn failed") || strings.HasPrefix(r.Message, "errand: a model call failed") {
		return nil
	}
	return h.Handler.Handle(ctx, r)
}
