package channel

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"
)

// maxBody is many times the largest event that a chat service sends.
const maxBody = 1 << 20

// HTTPClient returns a client for a service's API, which keeps enough
// connections open for many chats at once.
func HTTPClient() *http.Client {
	return &http.Client{
		Timeout: time.Minute,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     90 * time.Second,
		},
	}
}

// CheckURL reports a setting that is not an http or https address. The error
// names the field and not its value, which may hold a secret.
func CheckURL(field, address string) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New(field + " must be an address that starts with http:// or https://")
	}
	return nil
}

// ReadWebhook returns the body of a POST of at most 1 MiB. It answers any other
// request with a refusal, and returns false.
func ReadWebhook(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "this address takes POST only", http.StatusMethodNotAllowed)
		return nil, false
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the body is larger than 1 MiB", http.StatusRequestEntityTooLarge)
	} else if err != nil {
		http.Error(w, "the body was cut short", http.StatusBadRequest)
	}
	return body, err == nil
}
