package fromenv_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/errand/errand/model/fromenv"
)

const (
	gatewayURL   = "OPENAI_BASE_URL=http://localhost:11434/v1"
	openAIKey    = "OPENAI_API_KEY=sk-one"
	anthropicKey = "ANTHROPIC_API_KEY=sk-two"
)

func setEnv(t *testing.T, assignments []string) {
	for _, name := range []string{"OPENAI_BASE_URL", "OPENAI_API_KEY", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, "")
	}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		t.Setenv(name, value)
	}
}

func TestChoice(t *testing.T) {
	all := []string{gatewayURL, openAIKey, anthropicKey}
	for _, c := range []struct {
		name string
		env  []string
		want string
	}{
		{"", all, "gateway"},
		{"", all[1:], "openai"},
		{" ", all[2:], "anthropic"},
		{"", []string{"OPENAI_BASE_URL= ", "OPENAI_API_KEY=\r\n", "ANTHROPIC_AUTH_TOKEN=token"}, "anthropic"},
		{"GATEWAY", all, "gateway"},
		{"OpenAI", all, "openai"},
		{" Anthropic\n", all, "anthropic"},
	} {
		setEnv(t, c.env)
		p, err := fromenv.Provider(c.name)
		if got := fmt.Sprintf("%T", p); err != nil || got != "*"+c.want+".Provider" {
			t.Errorf("Provider(%q) with %q = %s, %v; want %s", c.name, c.env, got, err, c.want)
		}
	}
}

func TestErrorsSayWhatToSet(t *testing.T) {
	setEnv(t, nil)
	for name, want := range map[string]string{
		"":          "ANTHROPIC_API_KEY",
		"gateway":   "OPENAI_BASE_URL",
		"openai":    "OPENAI_API_KEY",
		"anthropic": "ANTHROPIC_API_KEY",
		"claude":    "gateway, openai or anthropic",
	} {
		p, err := fromenv.Provider(name)
		if p != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Provider(%q) = %v, %v; want an error that names %s", name, p, err, want)
		}
		if errors.Is(err, fromenv.ErrNotConfigured) != (name == "") {
			t.Errorf("Provider(%q): only a blank name gives ErrNotConfigured, got %v", name, err)
		}
	}
}
