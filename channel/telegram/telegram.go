// Package telegram connects an agent to a Telegram bot, by long polling or by
// webhook.
package telegram

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/errand/errand"
	"github.com/errand/errand/channel"
	"github.com/errand/errand/channel/internal/service"
)

// Platform is the [errand.Message.Platform] of Telegram's messages.
const Platform = "telegram"

const webhookPath = "/telegram"

var (
	tokenShape  = regexp.MustCompile(`^\d+:[\w-]+$`)
	secretShape = regexp.MustCompile(`^[\w-]{1,256}$`)
	menuShape   = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
	updateKinds = []string{models.AllowedUpdateMessage, models.AllowedUpdateCallbackQuery}
)

// Config describes a bot. It needs Token, and either Allow or Public.
type Config struct {
	// Token is the one that @BotFather gave.
	Token string

	// Allow lists the numeric ids of the users who are answered. Anybody else is
	// told their id, so start with [channel.Nobody] to learn yours.
	Allow []string
	// Public answers everybody.
	Public bool
	// UserID maps Telegram's id of an admitted user to the program's own. The
	// default is "telegram:ID". An error is temporary; "" turns the user away.
	UserID func(ctx context.Context, id string) (string, error)
	// Meta gives an admitted user's message its [errand.Message.Meta]. An error is temporary.
	Meta func(ctx context.Context, chat errand.Chat) (map[string]string, error)

	// WebhookURL is the public address of the agent's route "/telegram". Without
	// one the bot polls, which needs no public address but suits one process only.
	WebhookURL string
	// WebhookSecret proves that a request is Telegram's. The default is derived
	// from Token.
	WebhookSecret string

	// APIURL is the Bot API server. The default is https://api.telegram.org.
	APIURL string
	// HTTPClient must allow a request 30 seconds. The default suits most programs.
	HTTPClient *http.Client
}

// New returns the channel for one agent. [errand.New] reports mistakes in cfg.
func New(cfg Config) errand.Channel {
	cfg.Token = strings.TrimSpace(cfg.Token)
	cfg.WebhookURL = strings.TrimSpace(cfg.WebhookURL)
	cfg.WebhookSecret = cmp.Or(strings.TrimSpace(cfg.WebhookSecret), fmt.Sprintf("%x", sha256.Sum256([]byte("webhook "+cfg.Token))))
	cfg.APIURL = cmp.Or(strings.TrimRight(strings.TrimSpace(cfg.APIURL), "/"), "https://api.telegram.org")
	cfg.HTTPClient = cmp.Or(cfg.HTTPClient, service.HTTPClient())
	return &telegram{
		Limit: channel.Limit{Length: maxLength, Marks: 100},
		cfg:   cfg,
		pacer: channel.NewPacer(overallRate),
	}
}

type telegram struct {
	channel.Limit
	cfg   Config
	pacer *channel.Pacer

	agent *errand.Agent
	gate  *channel.Gate
	api   *bot.Bot
	self  atomic.Pointer[models.User]
}

func (t *telegram) Platform() string            { return Platform }
func (t *telegram) Messenger() errand.Messenger { return t }

func (t *telegram) Mount(agent *errand.Agent, mux *http.ServeMux) error {
	gate, err := channel.NewGate(agent, Platform, channel.Access{
		Allow: t.cfg.Allow, Public: t.cfg.Public, UserID: t.cfg.UserID, Meta: t.cfg.Meta, CheckID: checkID,
	})
	if err := errors.Join(t.cfg.check(), err); err != nil {
		return err
	}
	t.agent, t.gate = agent, gate
	if t.cfg.WebhookURL != "" {
		mux.HandleFunc(webhookPath, t.serveWebhook)
	}
	t.api, err = bot.New(t.cfg.Token, bot.WithSkipGetMe(), bot.WithServerURL(t.cfg.APIURL), bot.WithHTTPClient(0, t.cfg.HTTPClient))
	return err
}

func (cfg Config) check() error {
	var errs []error
	if !tokenShape.MatchString(cfg.Token) {
		errs = append(errs, errors.New(`set Token to what @BotFather gave, which looks like "123456:ABC-def"`))
	}
	if !secretShape.MatchString(cfg.WebhookSecret) {
		errs = append(errs, errors.New("WebhookSecret may have at most 256 letters, digits, _ and -"))
	}
	if u, err := url.Parse(cfg.WebhookURL); cfg.WebhookURL != "" && (err != nil || u.Host == "" || !strings.HasSuffix(u.Path, webhookPath)) {
		errs = append(errs, errors.New("WebhookURL must be a whole address that ends in "+webhookPath))
	}
	return errors.Join(append(errs, service.CheckURL("APIURL", cfg.APIURL))...)
}

func checkID(id string) error {
	if _, err := strconv.ParseUint(strings.TrimPrefix(id, "-"), 10, 63); err != nil {
		return errors.New("want a numeric Telegram id, not a user name; the bot tells a stranger theirs")
	}
	return nil
}

func (t *telegram) Run(ctx context.Context) error {
	if _, err := t.identity(ctx); err != nil {
		return err
	}
	if err := t.setMenu(ctx); err != nil && ctx.Err() == nil {
		t.agent.Logger().WarnContext(ctx, "cannot set Telegram's command menu", "error", t.redact(err))
	}
	if t.cfg.WebhookURL == "" {
		return t.redact(t.poll(ctx))
	}
	_, err := t.api.SetWebhook(ctx, &bot.SetWebhookParams{
		URL: t.cfg.WebhookURL, SecretToken: t.cfg.WebhookSecret, AllowedUpdates: updateKinds,
	})
	if err != nil {
		return fmt.Errorf("set the webhook: %w", t.redact(err))
	}
	return nil
}

// identity returns the bot's own account. A webhook may need it before Run does.
func (t *telegram) identity(ctx context.Context) (*models.User, error) {
	if self := t.self.Load(); self != nil {
		return self, nil
	}
	self, err := t.api.GetMe(ctx)
	if errors.Is(err, bot.ErrorUnauthorized) {
		return nil, errors.New("the bot's Token was refused by Telegram")
	}
	if err != nil {
		return nil, t.redact(err)
	}
	t.self.Store(self)
	return self, nil
}

func (t *telegram) setMenu(ctx context.Context) error {
	menu := []models.BotCommand{}
	for _, command := range t.agent.Commands().List() {
		if menuShape.MatchString(command.Name) && len(menu) < 100 {
			description := fmt.Sprintf("%.256s", cmp.Or(command.Description, command.Name))
			menu = append(menu, models.BotCommand{Command: command.Name, Description: description})
		}
	}
	_, err := t.api.SetMyCommands(ctx, &bot.SetMyCommandsParams{Commands: menu})
	return err
}

// redact keeps the token out of an error. It is part of every URL, which both
// net/http and a proxy's error page repeat.
func (t *telegram) redact(err error) error {
	_, secret, _ := strings.Cut(t.cfg.Token, ":")
	if err == nil || !strings.Contains(err.Error(), secret) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), secret, "***"))
}
