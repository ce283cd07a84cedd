package channel

import (
	"errors"
	"io"
	"net/http"
)

// maxBody is many times the largest event that a chat service sends.
const maxBody = 1 << 20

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
