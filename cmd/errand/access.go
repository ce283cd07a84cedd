package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errand/errand"
)

const (
	tokenKey       = "errand/serve/token"
	minToken       = 20
	cookieLifetime = 30 * 24 * time.Hour
)

//go:embed signin.html
var signInHTML string

// signInPage gets the query that the visitor came with.
var signInPage = template.Must(template.New("").Parse(signInHTML))

// A pass is the token's digest, which is the cookie's value.
type pass string

func passOf(token string) pass {
	return pass(fmt.Sprintf("%x", sha256.Sum256([]byte("errand "+token))))
}

func (p pass) is(other pass) bool { return subtle.ConstantTimeCompare([]byte(p), []byte(other)) == 1 }

// cookieName differs for each token, since cookies ignore ports.
func (p pass) cookieName() string { return "errand-" + string(passOf(string(p))[:8]) }

// isCarried reports whether a request has the cookie, or the token as a bearer's.
func (p pass) isCarried(r *http.Request) bool {
	cookie, err := r.Cookie(p.cookieName())
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return err == nil && p.is(pass(cookie.Value)) || strings.EqualFold(scheme, "Bearer") && p.is(passOf(token))
}

// isTyped takes the token as a link or a person gives it: with spaces around
// it, within the printed address, or with its plus signs turned into spaces.
func (p pass) isTyped(token string) bool {
	_, inAddress, _ := strings.Cut(token, "?token=")
	return slices.ContainsFunc([]string{token, inAddress, strings.ReplaceAll(token, " ", "+")}, func(reading string) bool {
		return p.is(passOf(strings.TrimSpace(reading)))
	})
}

// access admits whoever has the token. It keeps no sessions, so a cookie holds
// across restarts and on every replica, until the token changes.
type access struct {
	state *errand.State // which has the token, or nil if the environment has
	known atomic.Pointer[pass]
	shown string // what to print as the token
}

// load takes the token from the environment, or else from the store, where the first start puts one.
func (a *access) load(ctx context.Context, state *errand.State, renew bool) (err error) {
	token := env("ERRAND_TOKEN")
	switch {
	case token == "":
		err = state.Update(ctx, tokenKey, func(stored string, found bool) (string, error) {
			token = stored
			if !found || renew {
				token = rand.Text()
			}
			return token, nil
		})
		a.state, a.shown = state, token
	case renew:
		err = errors.New("--new-token has no effect while ERRAND_TOKEN is set: change that variable instead")
	case len(token) < minToken:
		err = fmt.Errorf("ERRAND_TOKEN must have at least %d characters; unset it to get a random one", minToken)
	default:
		a.shown = "$ERRAND_TOKEN" // whoever sets it may be keeping it out of logs
	}
	a.known.Store(new(passOf(token)))
	return err
}

// current reads a stored token anew, since another replica may have replaced it.
// While the store is away the last one holds, so that an outage signs nobody out.
func (a *access) current(ctx context.Context) pass {
	if a.state != nil {
		if token, found, _ := a.state.Get(ctx, tokenKey); found {
			a.known.Store(new(passOf(token)))
		}
	}
	return *a.known.Load()
}

// user returns the owner for a request that carries the token.
func (a *access) user(r *http.Request) (id string, ok bool) {
	if a.current(r.Context()).isCarried(r) {
		return owner, true
	}
	return "", false
}

// identify is user for a channel's Config.
func (a *access) identify(r *http.Request) (string, error) {
	id, _ := a.user(r)
	return id, nil
}

// entrance guards a page, and exchanges a token in its address for the cookie.
// An old link lets in whoever is signed in already.
func (a *access) entrance(page http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		query, p := r.URL.Query(), a.current(r.Context())
		signedIn := p.isCarried(r)
		switch {
		case signedIn && !query.Has("token"):
			page.ServeHTTP(w, r)
		case signedIn, p.isTyped(query.Get("token")):
			http.SetCookie(w, &http.Cookie{
				Name: p.cookieName(), Value: string(p), Path: "/", MaxAge: int(cookieLifetime.Seconds()),
				HttpOnly: true, Secure: r.Header.Get("X-Forwarded-Proto") == "https",
				SameSite: http.SameSiteLaxMode, // Strict would withhold it after a click on another site
			})
			query.Del("token")
			http.Redirect(w, r, (&url.URL{Path: r.URL.Path, RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		default:
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'")
			w.Header().Set("Referrer-Policy", "no-referrer")
			w.WriteHeader(http.StatusUnauthorized)
			_ = signInPage.Execute(w, query) // it fails only if the visitor has left
		}
	}
}
