package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Config says where a server is and what to send it.
type Config struct {
	// BaseURL is what comes before /chat/completions, such as
	// "http://localhost:11434/v1". A query string is kept. The default is
	// $OPENAI_BASE_URL.
	BaseURL string
	// APIKey is sent as a bearer token. The default is $OPENAI_API_KEY, but only
	// for the server at $OPENAI_BASE_URL: no other is given that key.
	APIKey string
	// Headers are added to each request, and replace those of the same name.
	Headers http.Header
	// ExtraFields are added to each request's JSON, and replace settings of the
	// same name. A nil value leaves a field out, such as "stream_options".
	ExtraFields map[string]any
	// MaxTokensField names the output limit: "max_tokens" or
	// "max_completion_tokens". The default is the second for OpenAI and Azure,
	// and the first elsewhere.
	MaxTokensField string
	// StallTimeout is how long the server may stay silent. The default is 5
	// minutes before an answer begins, and 2 minutes within it.
	StallTimeout time.Duration
	// HTTPClient replaces the pool of connections that all providers share.
	HTTPClient *http.Client
}

// ErrNoBaseURL is returned by [New] when nothing names a server.
var ErrNoBaseURL = errors.New("gateway: no server: set OPENAI_BASE_URL or Config.BaseURL, such as https://openrouter.ai/api/v1")

const route = "/chat/completions"

// resolve fills in what the environment gives.
func (c Config) resolve() (endpoint *url.URL, key string, err error) {
	if c.StallTimeout < 0 {
		return nil, "", errors.New("gateway: Config.StallTimeout is negative")
	}
	ambient, err := parseEndpoint("OPENAI_BASE_URL", os.Getenv("OPENAI_BASE_URL"))
	endpoint = ambient
	if strings.TrimSpace(c.BaseURL) != "" {
		endpoint, err = parseEndpoint("Config.BaseURL", c.BaseURL)
	}
	if err != nil {
		return nil, "", err
	}
	key = strings.TrimSpace(c.APIKey)
	if key == "" && ambient != nil && address(ambient) == address(endpoint) {
		key = strings.TrimSpace(os.Getenv("OPENAI_API_KEY"))
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return nil, "", errors.New("gateway: the API key has a line break or another control character in it")
	}
	return endpoint, key, nil
}

// parseEndpoint never quotes base in an error: it may be a key in the wrong place.
func parseEndpoint(source, base string) (*url.URL, error) {
	if base = strings.TrimSpace(base); base == "" {
		return nil, ErrNoBaseURL
	}
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsFunc(base, unicode.IsSpace) {
		return nil, fmt.Errorf("gateway: %s is not an http:// or https:// URL, such as http://localhost:11434/v1", source)
	}
	u.Host = strings.ToLower(u.Host)
	if u = u.JoinPath("."); !strings.HasSuffix(u.Path, route) {
		u = u.JoinPath(route)
	}
	return url.Parse(u.String()) // JoinPath leaves the path relative if it was empty
}

// address is an endpoint without the parts that may hold credentials.
func address(u *url.URL) string {
	return u.Scheme + "://" + u.Host + strings.TrimSuffix(u.Path, route)
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func (c Config) header(key string) (http.Header, error) {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"errand"}}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	for name, values := range c.Headers {
		if !headerName.MatchString(name) {
			return nil, errors.New("gateway: Config.Headers has a name with a space, a colon or the like in it")
		}
		header.Del(name)
		for _, value := range values {
			if value = strings.TrimSpace(value); strings.ContainsFunc(value, unicode.IsControl) {
				return nil, fmt.Errorf("gateway: Config.Headers: %s has a control character in it", name)
			}
			header.Add(name, value)
		}
	}
	return header, nil
}

var credentialName = regexp.MustCompile(`(?i)key|token|secret|auth|sig|pass|cookie`)

// credentials lists what an error must not repeat, should the server echo it.
func credentials(endpoint *url.URL, header http.Header) []string {
	password, _ := endpoint.User.Password()
	found := []string{cmp.Or(password, endpoint.User.Username())}
	for _, named := range []map[string][]string{header, endpoint.Query()} {
		for name, values := range named {
			if !credentialName.MatchString(name) {
				continue
			}
			for _, value := range values {
				value = value[strings.LastIndexByte(value, ' ')+1:] // less a scheme, such as Bearer
				found = append(found, value, url.QueryEscape(value))
			}
		}
	}
	return found
}
