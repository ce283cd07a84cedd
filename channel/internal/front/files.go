package front

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/errand/errand"
)

// FileQuery returns the query with which [Server.Download] finds a file of a chat's workspace.
func FileQuery(chat errand.Chat, path string) string {
	return "?path=" + url.QueryEscape(strings.TrimPrefix(path, chat.FilePath("")))
}

// Download serves a file of the user's own workspace. A path is a key in the
// store, so no "../" leads out of it.
func (s *Server) Download(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	info, held, err := s.load(r.Context(), chat.FilePath(r.URL.Query().Get("path")))
	if err != nil {
		return err
	}
	defer held.close()
	h := w.Header()
	h.Set("Content-Type", inert(info.ContentType))
	h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(info.Path)}))
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	http.ServeContent(clientWriter{w}, r, "", info.Modified, io.NewSectionReader(held, 0, int64(info.Size)))
	return nil
}

// load reads a file once there is room for it.
func (s *Server) load(ctx context.Context, path string) (errand.FileInfo, *spool, error) {
	files := s.Agent.Env().Files
	var info errand.FileInfo
	var err error
	for info, err = range files.List(ctx, path) {
		break // a path sorts before all others that start with it
	}
	if err != nil {
		return info, nil, err
	} else if info.Path != path {
		return info, nil, fs.ErrNotExist
	}
	release := func() {}
	if info.Size > small {
		release, err = s.reserve(ctx, 2*info.Size) // the store's driver has a copy too
		if err != nil {
			return info, nil, err
		}
	}
	file, err := files.Get(ctx, path)
	if err != nil {
		release()
		return info, nil, err
	}
	return file.FileInfo, newSpool(file.Data, release), nil
}

// A clientWriter gives up on a client that stalls.
type clientWriter struct{ http.ResponseWriter }

func (c clientWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(c.ResponseWriter).SetWriteDeadline(time.Now().Add(patience))
	return c.ResponseWriter.Write(p)
}

// inert keeps only the types that a page previews. Under its own type, a
// script or a style sheet could be loaded as if it were the site's.
func inert(contentType string) string {
	switch contentType {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		return contentType
	}
	return "application/octet-stream"
}

// Attachment decodes a file that came as a data: URL. No other address is fetched.
func Attachment(name, address string) (errand.Attachment, error) {
	rest, isData := strings.CutPrefix(address, "data:")
	header, content, found := strings.Cut(rest, ",")
	if !isData || !found {
		return errand.Attachment{}, Unreadable(errors.New("a file must come as a data: URL"))
	}
	file := errand.Attachment{Name: name}
	file.ContentType, _, _ = strings.Cut(header, ";")
	var err error
	if strings.HasSuffix(header, ";base64") {
		file.Data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(content, "=\r\n"))
	} else {
		content, err = url.PathUnescape(content)
		file.Data = []byte(content)
	}
	if err != nil {
		return file, Unreadable(err)
	}
	return file, nil
}
