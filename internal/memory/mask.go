package memory

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/errand/errand/internal/codec"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

// Masked stands in the place of a secret.
const Masked = "[secret]"

// Masker returns a function that hides every value that the workspace has ever
// marked secret, and those that calls are about to.
func Masker(ctx context.Context, s *store.Store, workspace string, calls []model.Call) (func(string) string, error) {
	secrets, err := store.List(ctx, s, store.Column[string], `SELECT value FROM errand.secrets WHERE workspace = $1`, workspace)
	if err != nil {
		return nil, err
	}
	for _, call := range calls {
		var in setArgs
		if call.Name == setTool && json.Unmarshal([]byte(call.Arguments), &in) == nil && in.Secret != nil && *in.Secret {
			secrets = append(secrets, in.Value)
		}
	}
	var forms []string
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); secret != "" {
			forms = append(forms, secret, escaped(secret), escaped(escaped(secret)))
		}
	}
	// The longest goes first, so that one secret within another leaves no rest.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, Masked)
	}
	replacer := strings.NewReplacer(pairs...)
	return func(text string) string {
		if len(forms) == 0 {
			return text
		}
		return replacer.Replace(codec.Unescaped(text))
	}, nil
}

// escaped is how text stands within a JSON string.
func escaped(text string) string {
	quoted := codec.Encode(text)
	return string(quoted[1 : len(quoted)-1])
}
