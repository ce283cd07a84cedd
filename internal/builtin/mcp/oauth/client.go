package oauth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/errand/errand/internal/builtin/mcp"
)

// The ways in which a client proves itself when it asks for a token.
const (
	byNothing = "none"
	byHeader  = "client_secret_basic"
	byForm    = "client_secret_post"
)

// ErrNoSignIn means that a server wants credentials, but not by OAuth.
var ErrNoSignIn = errors.New("the server wants a token, and offers no sign-in")

// An App is the agent as a sign-in service sees it.
type App struct {
	// Callback is where the browser comes back to, and Document is the address at
	// which the app's Metadata is served.
	Callback, Document string
}

// Metadata describes the app.
func (a App) Metadata() *oauthex.ClientRegistrationMetadata {
	kind := "web"
	if !strings.HasPrefix(a.Callback, "https:") {
		kind = "native" // the only kind that may come back to localhost
	}
	return &oauthex.ClientRegistrationMetadata{
		ClientName: "errand", ApplicationType: kind, RedirectURIs: []string{a.Callback}, TokenEndpointAuthMethod: byNothing,
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}
}

// A Client is the app's account with one service, for one server.
type Client struct {
	ID       string `json:"id"`
	Secret   string `json:"secret,omitempty"`
	Method   string `json:"method"`
	TokenURL string `json:"tokenURL"`
	Resource string `json:"resource"`
	// RevokeURL is empty if the service has no way to revoke a token.
	RevokeURL string `json:"revokeURL,omitempty"`
}

// Registered returns the client of an ID that the service already knows.
func (s *Service) Registered(id string, hasSecret bool) Client {
	c := Client{ID: id, Method: byNothing, TokenURL: s.TokenEndpoint, Resource: s.Resource, RevokeURL: s.RevocationEndpoint}
	if hasSecret {
		c.Method = s.method(byHeader, byForm)
	}
	return c
}

// Register makes the app known to the service: by the address of its document
// if the service takes that, and otherwise as a new client.
func (s *Service) Register(ctx context.Context, reach *mcp.Reach, app App) (Client, error) {
	if s.ClientIDMetadataDocumentSupported && strings.HasPrefix(app.Document, "https:") {
		return s.Registered(app.Document, false), nil
	}
	if s.RegistrationEndpoint == "" {
		return Client{}, errors.New("the server's sign-in is only for programs that are registered with it, which the operator must set up")
	}
	wanted := app.Metadata()
	wanted.Scope = strings.Join(s.Scopes, " ")
	if len(s.TokenEndpointAuthMethodsSupported) > 0 {
		wanted.TokenEndpointAuthMethod = s.method(byNothing, byHeader, byForm)
	}
	given, err := oauthex.RegisterClient(ctx, s.RegistrationEndpoint, wanted, reach.Client())
	if err != nil && s.guessed {
		return Client{}, ErrNoSignIn
	} else if err != nil {
		return Client{}, failure("the sign-in service did not register this agent", err)
	}
	c := s.Registered(given.ClientID, given.ClientSecret != "")
	c.Secret, c.Method = given.ClientSecret, cmp.Or(given.TokenEndpointAuthMethod, c.Method)
	return c, nil
}

// method returns the first that the service supports, or else the standard's default.
func (s *Service) method(preferred ...string) string {
	for _, method := range preferred {
		if slices.Contains(s.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return byHeader
}
