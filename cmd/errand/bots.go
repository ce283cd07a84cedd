package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
	"github.com/errand/errand/channel/slack"
	"github.com/errand/errand/channel/telegram"
)

// A bot is a channel that the environment sets up.
type bot struct {
	errand.Channel
	audience  string            // whom it answers, in words
	variables *strings.Replacer // from the fields of its Config to their variables
}

func botsFromEnv() (bots []bot) {
	if token := env("TELEGRAM_BOT_TOKEN"); token != "" {
		allow, public, audience := allowed("Telegram", "TELEGRAM_ALLOW")
		bots = append(bots, bot{
			telegram.New(telegram.Config{
				Token: token, Allow: allow, Public: public, WebhookURL: env("TELEGRAM_WEBHOOK_URL"), APIURL: env("TELEGRAM_API_URL"),
			}),
			audience,
			strings.NewReplacer("set Token", "set TELEGRAM_BOT_TOKEN", "Allow", "TELEGRAM_ALLOW",
				"WebhookURL", "TELEGRAM_WEBHOOK_URL", "APIURL", "TELEGRAM_API_URL"),
		})
	}
	cfg := slack.Config{
		BotToken: env("SLACK_BOT_TOKEN"), AppToken: env("SLACK_APP_TOKEN"), SigningSecret: env("SLACK_SIGNING_SECRET"), APIURL: env("SLACK_API_URL"),
	}
	if cfg.BotToken+cfg.AppToken+cfg.SigningSecret != "" {
		var audience string
		cfg.Allow, cfg.Public, audience = allowed("Slack", "SLACK_ALLOW")
		bots = append(bots, bot{
			slack.New(cfg),
			audience,
			strings.NewReplacer("BotToken", "SLACK_BOT_TOKEN", "AppToken", "SLACK_APP_TOKEN", "SigningSecret", "SLACK_SIGNING_SECRET",
				"Allow", "SLACK_ALLOW", "APIURL", "SLACK_API_URL"),
		})
	}
	return bots
}

// allowed reads an allow list. An empty one admits nobody.
func allowed(service, variable string) (ids []string, public bool, audience string) {
	ids = strings.FieldsFunc(env(variable), func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
	switch {
	case len(ids) == 0, slices.EqualFunc(ids, []string{channel.Nobody}, strings.EqualFold):
		return []string{channel.Nobody}, false, fmt.Sprintf("%s answers nobody yet: write to the bot to learn your id, and put that in %s.", service, variable)
	case slices.EqualFunc(ids, []string{"everybody"}, strings.EqualFold):
		return nil, true, service + " is public: it answers everybody, at your cost."
	}
	return ids, false, fmt.Sprintf("%s answers only the ids in %s.", service, variable)
}

// A botError is a mistake in a bot's variables.
type botError string

func (e botError) Error() string { return string(e) }

func (b bot) Mount(agent *errand.Agent, mux *http.ServeMux) error {
	if err := b.Channel.Mount(agent, mux); err != nil {
		return botError(b.variables.Replace(err.Error()))
	}
	return nil
}

// botMistake returns the botError within err, or else err.
func botMistake(err error) error {
	if mistake, ok := errors.AsType[botError](err); ok {
		return mistake
	}
	return err
}
