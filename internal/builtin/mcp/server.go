// Package mcp lists and calls the tools of Model Context Protocol servers, over
// Streamable HTTP or a child's standard streams. It stores nothing.
package mcp

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/errand/errand/errandtype"
)

// maxResponseBytes bounds one answer of a server.
const maxResponseBytes = 16 << 20

// A Server says how to reach an MCP server: by URL or by Command. Its maps and
// slices must not change once a [Pool] has seen them.
type Server struct {
	Name    string
	URL     string
	Headers map[string]string
	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	// Guarded marks a server that a chat user installed. It must have a URL, and
	// is reached at public addresses only.
	Guarded bool
	// Owner is the workspace. Owners never share a connection.
	Owner string
}

// Check reports what makes s unusable, without connecting. The error names a
// field and never quotes its value.
func (s Server) Check() error {
	switch {
	case s.Guarded && s.Command != "":
		return errors.New(`only the operator's servers can have a "command"`)
	case (s.URL == "") == (s.Command == ""):
		return errors.New(`give exactly one of "url" and "command"`)
	case s.Command != "" && len(s.Headers) > 0:
		return errors.New(`"headers" go with "url"; a command takes "env"`)
	case s.Command != "":
		return nil
	case len(s.Args)+len(s.Env)+len(s.Dir) > 0:
		return errors.New(`"args", "env" and "cwd" go with "command"; a URL takes "headers"`)
	}
	if u, err := url.Parse(s.URL); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return errors.New(`"url" must be a whole address that starts with https:// or http://`)
	}
	for name, value := range s.Headers {
		if strings.ContainsFunc(strings.TrimSpace(value), func(r rune) bool { return !unicode.IsPrint(r) }) {
			return fmt.Errorf(`"headers": the value of %q has a line break, a no-break space or another invisible character`, name)
		}
	}
	return nil
}

func (s Server) equal(other Server) bool {
	return s.URL == other.URL && s.Command == other.Command && s.Dir == other.Dir && s.Guarded == other.Guarded &&
		slices.Equal(s.Args, other.Args) && maps.Equal(s.Headers, other.Headers) && maps.Equal(s.Env, other.Env)
}

// Configured returns how to reach one of the operator's servers.
func Configured(c errandtype.MCPServer) Server {
	return Server{Name: strings.TrimSpace(c.Name), URL: c.URL, Headers: c.Headers, Command: c.Command, Args: c.Args, Env: c.Env, Dir: c.Dir}
}

// CheckConfigured is [Server.Check] for all that the operator says of a server.
func CheckConfigured(c errandtype.MCPServer) error {
	switch {
	case c.OAuth != nil && c.Command != "":
		return errors.New(`"oauth" goes with "url"`)
	case c.OAuth != nil && c.OAuth.ClientID == "" && c.OAuth.ClientSecret != "":
		return errors.New(`"oauth" has a client's secret, but not its ID`)
	case c.Approval != nil && len(c.Approval.Tools) == 0 && !c.Approval.Writes:
		return errors.New("the approval applies to no tool; name some, or set Writes")
	case c.Approval != nil && c.Approval.Expires < 0:
		return errors.New("the approval's Expires is negative")
	}
	for name := range c.Headers {
		if c.OAuth != nil && strings.EqualFold(name, "Authorization") {
			return errors.New(`give either "oauth" or an Authorization header`)
		}
	}
	return Configured(c).Check()
}
