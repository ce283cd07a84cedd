package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/errand/errand"
)

const (
	tokenKey       = "errand/serve/token"
	minToken       = 20
	cookieLifetime = 30 * 24 * time.Hour
)

// access admits whoever has the token. It keeps no sessions, so a cookie holds
// across restarts and on every replica, until the token changes.
type access struct {
	pass   string // the token's digest, which is the cookie's value
	cookie string // its name; cookies ignore ports, so each token has its own
	shown  string // what to print as the token
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte("errand "+text))) }

// load takes the token from the environment, or else from the store, where the first start puts one.
func (a *access) load(ctx context.Context, state *errand.State, renew bool) (err error) {
	token := env("ERRAND_TOKEN")
	switch {
	case token == "":
		err = state.Update(ctx, tokenKey, func(stored string, found bool) (string, error) {
			if token = stored; !found || renew {
				token = rand.Text()
			}
			return token, nil
		})
		a.shown = token
	case renew:
		err = errors.New("--new-token has no effect while ERRAND_TOKEN is set: change that variable instead")
	case len(token) < minToken:
		err = fmt.Errorf("ERRAND_TOKEN must have at least %d characters; unset it to get a random one", minToken)
	default:
		a.shown = "$ERRAND_TOKEN" // whoever sets it may be keeping it out of logs
	}
	a.pass = digest(token)
	a.cookie = "errand-" + digest(a.pass)[:8]
	return err
}

func (a *access) admits(pass string) bool {
	return subtle.ConstantTimeCompare([]byte(pass), []byte(a.pass)) == 1
}

// user returns the owner for a request with the cookie, or with the token as a bearer's.
func (a *access) user(r *http.Request) (id string, ok bool) {
	cookie, err := r.Cookie(a.cookie)
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if err == nil && a.admits(cookie.Value) || strings.EqualFold(scheme, "Bearer") && a.admits(digest(token)) {
		return owner, true
	}
	return "", false
}

// entrance guards a page, and exchanges a token in its address for the cookie.
func (a *access) entrance(page http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		query := r.URL.Query()
		_, signedIn := a.user(r)
		switch {
		case signedIn && !query.Has("token"):
			page.ServeHTTP(w, r)
		// A query turns the plus signs of a base64 token into spaces.
		case a.admits(digest(query.Get("token"))), a.admits(digest(strings.ReplaceAll(query.Get("token"), " ", "+"))):
			http.SetCookie(w, &http.Cookie{
				Name: a.cookie, Value: a.pass, Path: "/", MaxAge: int(cookieLifetime.Seconds()),
				HttpOnly: true, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
				SameSite: http.SameSiteLaxMode, // Strict would withhold it after a click on another site
			})
			query.Del("token")
			http.Redirect(w, r, (&url.URL{Path: r.URL.Path, RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		default:
			http.Error(w, "To sign in, open the address that errand serve printed, with its token.", http.StatusUnauthorized)
		}
	}
}
