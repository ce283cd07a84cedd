package errandtest

import (
	"testing"

	"github.com/errand/errand/model"
)

func TestInvalidRequestsAreRecognised(t *testing.T) {
	user, answer := model.Message{Role: model.RoleUser, Text: "q"}, model.Message{Role: model.RoleAssistant, Text: "a"}
	asks := func(id, name, arguments string) model.Message {
		return model.Message{Role: model.RoleAssistant, Calls: []model.Call{{ID: id, Name: name, Arguments: arguments}}}
	}
	call, result := asks("1", "f", "{}"), model.Message{Role: model.RoleTool, CallID: "1", Text: "r"}
	if err := checkRequest(&model.Request{Messages: []model.Message{user, call, result, answer, user}}); err != nil {
		t.Errorf("a valid request: %v", err)
	}
	for name, messages := range map[string][]model.Message{
		"no messages":         nil,
		"an answer first":     {answer, user},
		"an answer last":      {user, answer},
		"an empty message":    {user, {Role: model.RoleAssistant, Text: " "}, user},
		"no result":           {user, call, user},
		"a stray result":      {user, result},
		"another call's":      {user, asks("2", "f", "{}"), result},
		"a used id":           {user, call, result, call, result},
		"no name":             {user, asks("1", "", "{}"), result},
		"arguments no object": {user, asks("1", "f", "null"), result},
	} {
		if checkRequest(&model.Request{Messages: messages}) == nil {
			t.Errorf("%s: the request passed", name)
		}
	}
}
