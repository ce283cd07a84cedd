package web

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/errand/errand"
)

// An approval is the state of a request that the user decides.
type approval struct {
	Code   string `json:"code"`
	Status string `json:"status"` // as in errand.ApprovalRequest, or "closed" once its record is gone
}

func (s *server) approvalOf(ctx context.Context, code string) (*approval, error) {
	request, err := s.agent.Approvals().Get(ctx, code)
	if errors.Is(err, errand.ErrNoRequest) {
		return &approval{code, "closed"}, nil
	}
	return &approval{code, request.Status}, err
}

// withoutHowToDecide drops a request's last line, on what to type, as the page has buttons.
func withoutHowToDecide(item errand.FeedItem) string {
	if item.Approval == "" {
		return item.Text
	}
	return strings.TrimSuffix(item.Text, "Reply `/approve "+item.Approval+"` or `/deny "+item.Approval+"`.")
}

// ownRequest returns the request that a path names. Another's looks like none at all.
func (s *server) ownRequest(r *http.Request, chat errand.Chat) (approval, error) {
	request, err := s.agent.Approvals().Get(r.Context(), r.PathValue("code"))
	if err == nil && (request.Staff || request.Chat.UserID != chat.UserID) {
		err = errand.ErrNoRequest
	}
	return approval{request.Code, request.Status}, err
}

func (s *server) approval(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
	request, err := s.ownRequest(r, chat)
	if err == nil {
		respond(w, http.StatusOK, request)
	}
	return err
}

// decide returns the endpoint that leaves a request with the given status.
// Repeating a decision is no error, so that a client can retry.
func (s *server) decide(decide func(context.Context, string, errand.Decider) error, status string) endpoint {
	return func(w http.ResponseWriter, r *http.Request, chat errand.Chat) error {
		err := decide(r.Context(), r.PathValue("code"), errand.Decider{UserID: chat.UserID})
		if err != nil && !errors.Is(err, errand.ErrDecided) {
			return err
		}
		request, err := s.ownRequest(r, chat)
		if err != nil {
			return err
		} else if request.Status != status {
			return refuse(http.StatusConflict, "That request has been decided, or has expired.")
		}
		respond(w, http.StatusOK, request)
		return nil
	}
}
