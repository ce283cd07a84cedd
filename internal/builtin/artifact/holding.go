package artifact

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/journal"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace"
	"github.com/errand/errand/internal/workspace/files"
)

// Holding declares that an artifact is deleted with the chat that last made it.
func Holding(s *store.Store) workspace.Holding {
	return workspace.Holding{DeleteChat: func(ctx context.Context, w *store.Write, of chat.Address) error {
		files.DeleteArtifacts(w, of)
		return deleteFormat1(ctx, s, w, of)
	}}
}

// deleteFormat1 finds in the log the artifacts that format 1 stored without their
// chat. A file is a call's if it was last written between that call and its result.
func deleteFormat1(ctx context.Context, s *store.Store, w *store.Write, of chat.Address) error {
	var answer journal.Entry
	for e, err := range journal.All(ctx, s, of.Conversation()) {
		switch {
		case err != nil:
			return err
		case e.Kind == journal.Answer:
			answer = e
		case e.Kind == journal.Result && !e.IsError && e.Call < len(answer.Calls) && answer.Calls[e.Call].Name == toolName:
			files.DeleteWritten(w, w.Workspace+"/"+gjson.Get(e.Text, "filename").Str, answer.At, e.At)
		}
	}
	return nil
}
