package terminal

import (
	"cmp"
	"strings"

	"github.com/errand/errand"
	"github.com/errand/errand/model"
)

var remedies = map[model.Class]string{
	model.BadKey:      "check the key in OPENAI_API_KEY or ANTHROPIC_API_KEY",
	model.NoCredit:    "add credit to the provider's account",
	model.Invalid:     "check --model and --provider",
	model.Unavailable: "check the network and the provider's address",
}

// Cause tells the operator why a turn failed, and what to do about it.
func Cause(failure *errand.RunError) string {
	cause := cmp.Or(failure.Detail, failure.Notice)
	if remedy, known := remedies[failure.Class]; known {
		return strings.TrimSuffix(cause, ".") + "; " + remedy
	}
	return cause
}
