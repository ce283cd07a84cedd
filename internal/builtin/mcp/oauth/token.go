package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/errand/errand/internal/builtin/mcp"
)

// ErrRefused means that the service will not honour a code or a refresh token, now or later.
var ErrRefused = errors.New("the sign-in service refused")

// A Request is a sign-in from its start until the browser comes back.
type Request struct {
	Client   Client   `json:"client"`
	Scopes   []string `json:"scopes,omitempty"`
	Page     string   `json:"page"` // where the user signs in
	Callback string   `json:"callback"`
	Verifier string   `json:"verifier"`
	// Issuer must be the one that the answer names, and NamesIssuer says that it will name one.
	Issuer      string `json:"issuer"`
	NamesIssuer bool   `json:"namesIssuer,omitempty"`
}

// Begin starts a sign-in for the service's Scopes.
func (s *Service) Begin(client Client, app App) Request {
	return Request{
		Client: client, Scopes: s.Scopes, Page: s.AuthorizationEndpoint, Callback: app.Callback, Verifier: oauth2.GenerateVerifier(),
		Issuer: s.Issuer, NamesIssuer: s.AuthorizationResponseIssParameterSupported,
	}
}

// Ask adds scopes to those that a sign-in asks for. Among some it also asks for
// a refresh token. Alone, that scope would take the place of the service's default ones.
func (s *Service) Ask(scopes []string) {
	s.Scopes = slices.Concat(s.Scopes, scopes)
	if len(s.Scopes) > 0 && slices.Contains(s.ScopesSupported, "offline_access") {
		s.Scopes = append(s.Scopes, "offline_access")
	}
	slices.Sort(s.Scopes)
	s.Scopes = slices.Compact(s.Scopes)
}

// URL returns the address that the user's browser opens. state comes back with the answer.
func (r Request) URL(state string) string {
	config := oauth2.Config{ClientID: r.Client.ID, Endpoint: oauth2.Endpoint{AuthURL: r.Page}, RedirectURL: r.Callback, Scopes: r.Scopes}
	return config.AuthCodeURL(state, oauth2.S256ChallengeOption(r.Verifier), oauth2.SetAuthURLParam("resource", r.Client.Resource))
}

// Finish trades the answer that the browser brought for a token.
func (r Request) Finish(ctx context.Context, reach *mcp.Reach, answer url.Values) (Token, error) {
	if (r.NamesIssuer || answer.Has("iss")) && answer.Get("iss") != r.Issuer {
		return Token{}, errors.New("the answer came from another sign-in service")
	}
	if answer.Has("error") || answer.Get("code") == "" {
		return Token{}, fmt.Errorf("%w (%.40q)", ErrRefused, cmp.Or(answer.Get("error"), "no code"))
	}
	return r.Client.token(ctx, reach, url.Values{
		"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "code_verifier": {r.Verifier}, "redirect_uri": {r.Callback},
	})
}

// A Token lets its bearer act as a user.
type Token struct {
	Access  string `json:"access,omitempty"`
	Refresh string `json:"refresh,omitempty"`
	// Due is a little before Access expires, or zero if that is unknown.
	Due time.Time `json:"due,omitzero"`
}

// Refresh trades a token for the next. A service may take each only once.
func (c Client) Refresh(ctx context.Context, reach *mcp.Reach, old Token) (Token, error) {
	next, err := c.token(ctx, reach, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.Refresh}})
	next.Refresh = cmp.Or(next.Refresh, old.Refresh)
	return next, err
}

// token sends one request, whatever the answer. Of the library's ways to ask, only
// this one can add the resource to every kind of grant.
func (c Client) token(ctx context.Context, reach *mcp.Reach, grant url.Values) (Token, error) {
	grant.Set("resource", c.Resource)
	config := clientcredentials.Config{ClientID: c.ID, ClientSecret: c.Secret, TokenURL: c.TokenURL, EndpointParams: grant, AuthStyle: oauth2.AuthStyleInParams}
	switch c.Method {
	case byHeader:
		config.AuthStyle = oauth2.AuthStyleInHeader
	case byNothing:
		config.ClientSecret = ""
	}
	given, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, reach.Client()))
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return Token{}, refusal(answer)
	} else if err != nil {
		return Token{}, failure("the sign-in service gave no token", err)
	}
	token := Token{Access: given.AccessToken, Refresh: given.RefreshToken}
	if !given.Expiry.IsZero() {
		token.Due = given.Expiry.Add(-min(time.Until(given.Expiry)/10, time.Minute))
	}
	return token, nil
}

// refusal leaves out the answer's text, which may repeat a secret.
func refusal(answer *oauth2.RetrieveError) error {
	status, code := answer.Response.StatusCode, answer.ErrorCode
	passing := status >= 500 || status == http.StatusTooManyRequests || code == "temporarily_unavailable" || code == "server_error"
	if passing || code == "" && status != http.StatusBadRequest && status != http.StatusUnauthorized {
		return fmt.Errorf("the sign-in service is unavailable just now (HTTP %d)", status)
	}
	return fmt.Errorf("%w (%.40q)", ErrRefused, cmp.Or(code, http.StatusText(status)))
}

// Revoke asks the service to end a token (RFC 7009), if it has a way to. A service
// need not end an access token with its refresh token, so it is asked for each.
func (c Client) Revoke(ctx context.Context, reach *mcp.Reach, t Token) error {
	return errors.Join(c.revoke(ctx, reach, t.Refresh, "refresh_token"), c.revoke(ctx, reach, t.Access, "access_token"))
}

func (c Client) revoke(ctx context.Context, reach *mcp.Reach, token, kind string) error {
	const failed = "the sign-in service did not revoke a token"
	if c.RevokeURL == "" || token == "" {
		return nil
	}
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	if c.Method != byHeader {
		form.Set("client_id", c.ID)
	}
	if c.Method == byForm {
		form.Set("client_secret", c.Secret)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.RevokeURL, strings.NewReader(form.Encode()))
	if err != nil {
		return failure(failed, err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.Method == byHeader {
		request.SetBasicAuth(url.QueryEscape(c.ID), url.QueryEscape(c.Secret))
	}
	response, err := reach.Client().Do(request)
	if err != nil {
		return failure(failed, err)
	}
	response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s (HTTP %d)", failed, response.StatusCode)
	}
	return nil
}
