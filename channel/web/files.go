package web

import (
	"bytes"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/errand/errand"
)

// A file is an attachment or an artifact, as the API gives it.
type file struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Size int    `json:"size"`
	URL  string `json:"url"` // relative to the page
}

func fileOf(chat errand.Chat, f errand.FeedFile) file {
	return file{f.Name, f.ContentType, f.Size, "api/files?path=" + url.QueryEscape(strings.TrimPrefix(f.Path, chat.FilePath("")))}
}

// download serves a file of the user's own workspace. A path is a key in the
// store, so no "../" leads out of it.
func (s *server) download(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	f, err := s.agent.Env().Files.Get(r.Context(), chat.FilePath(r.URL.Query().Get("path")))
	if err != nil {
		return err
	}
	h := w.Header()
	h.Set("Content-Type", inert(f.ContentType))
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(f.Path)}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	http.ServeContent(w, r, "", f.Modified, bytes.NewReader(f.Data))
	return nil
}

// inert keeps only the types that the page previews. Under its own type, a
// script or a style sheet could be loaded as if it were the site's.
func inert(contentType string) string {
	switch contentType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return contentType
	}
	return "application/octet-stream"
}
