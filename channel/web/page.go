package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"github.com/errand/errand"
)

var (
	//go:embed page.html chat-assets
	embedded      embed.FS
	assetNames, _ = fs.Glob(embedded, "chat-assets/*")
	pageTemplate  = template.Must(template.ParseFS(embedded, "page.html"))
)

// A view is what the page's template is given.
type view struct {
	Config
	// Owner keeps apart what a tab remembers for different users. It is empty for a stranger.
	Owner    string
	Commands []errand.CommandInfo
	Limits   errand.Limits
}

// Has reports whether the agent answers a command.
func (v view) Has(command string) bool {
	return slices.ContainsFunc(v.Commands, func(c errand.CommandInfo) bool { return c.Name == command })
}

func (s *server) page(w http.ResponseWriter, r *http.Request) {
	v, status := view{Config: s.Config}, http.StatusUnauthorized
	if chat, ok := s.chatOf(r); ok {
		v.Owner, v.Commands, v.Limits, status = digest([]byte(chat.UserID)), s.agent.Commands().List(), s.agent.Limits(), http.StatusOK
	} else if s.SignIn != "" {
		http.Redirect(w, r, s.SignIn, http.StatusSeeOther)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	if err := pageTemplate.Execute(w, v); err != nil {
		s.logFailure(r, err)
	}
}

// asset serves one of the page's files, which are the same for everybody.
func asset(name string) http.HandlerFunc {
	content, _ := embedded.ReadFile(name)
	tag := `"` + digest(content) + `"`
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

func digest(data []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(data)) }
