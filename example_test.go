package errand_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
)

// start runs an agent on a temporary folder. The examples' models are scripts.
func start(cfg errand.Config) (agent *errand.Agent, stop func()) {
	folder, err := os.MkdirTemp("", "errand")
	if err != nil {
		log.Fatal(err)
	}
	cfg.Store = errand.SQLite(folder)
	if agent, err = errand.New(cfg); err != nil {
		log.Fatal(err)
	}
	return agent, func() { agent.Close(); os.RemoveAll(folder) }
}

func ExampleDefineTool() {
	type forecastArgs struct {
		City string `json:"city" jsonschema:"the city's name"`
		Unit string `json:"unit,omitempty" enum:"C,F"`
	}
	forecast := errand.DefineTool("forecast", "The weather in a city",
		func(_ context.Context, tc *errand.ToolContext, in forecastArgs) (string, error) {
			fmt.Println(tc.UserID, "asks about", in.City)
			return "sunny", nil
		})
	forecast.Idempotent = true

	agent, stop := start(errand.Config{
		Provider: errandtest.Script(errandtest.Call("forecast", `{"city":"Porto"}`), errandtest.Say("It is sunny.")),
		Tools:    []errand.Tool{forecast},
	})
	defer stop()
	fmt.Println(agent.Ask(context.Background(), errand.Message{UserID: "ann", Text: "How is Porto?"}))
	// Output:
	// ann asks about Porto
	// It is sunny. <nil>
}

func ExampleAgent_HandleMessage() {
	replies := make(chan errand.Reply)
	agent, stop := start(errand.Config{
		Provider: errandtest.Say("Hello!"),
		Messengers: map[string]errand.Messenger{"sms": errand.MessengerFunc(func(_ context.Context, r errand.Reply) error {
			replies <- r
			return nil
		})},
	})
	defer stop()

	for range 2 { // a webhook that is delivered twice is answered once
		if err := agent.HandleMessage(context.Background(), errand.Message{ID: "m1", Platform: "sms", UserID: "ann", Text: "Hi"}); err != nil {
			log.Fatal(err)
		}
	}
	reply := <-replies
	fmt.Println(reply.ChatID, reply.Text)
	// Output: ann Hello!
}

func ExampleApproval() {
	wipe := errand.DefineTool("wipe", "Wipe the disk", func(context.Context, *errand.ToolContext, struct{}) (string, error) {
		fmt.Println("wiping")
		return "wiped", nil
	})
	wipe.Approval = &errand.Approval{}
	agent, stop := start(errand.Config{
		Provider: errandtest.Script(errandtest.Call("wipe", `{}`), errandtest.Say("Done.")),
		Tools:    []errand.Tool{wipe},
	})
	defer stop()

	if _, err := agent.Ask(context.Background(), errand.Message{UserID: "ann", Text: "Wipe it"}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("nothing has run yet")
	fmt.Println(agent.Ask(context.Background(), errand.Message{UserID: "ann", Text: "/approve"}))
	// Output:
	// nothing has run yet
	// wiping
	// Done. <nil>
}

func ExampleTasks_Schedule() {
	agent, stop := start(errand.Config{Provider: errandtest.Say("Good morning!")})
	defer stop()
	task, err := agent.Tasks().Schedule(context.Background(), errand.Chat{UserID: "ann"},
		errand.TaskSpec{Description: "Greet Ann", Cron: "30 8 * * 1", Timezone: "Europe/Lisbon"})
	fmt.Println(task.Next.Format("Monday 15:04"), task.Next.Location(), err)
	// Output: Monday 08:30 Europe/Lisbon <nil>
}

func ExampleState_Update() {
	agent, stop := start(errand.Config{Provider: errandtest.Script()})
	defer stop()
	ctx, state := context.Background(), agent.State()
	if err := state.SetFor(ctx, "basket:ann", "tea", time.Hour); err != nil {
		log.Fatal(err)
	}
	if err := state.Update(ctx, "basket:ann", func(old string, _ bool) (string, error) { return old + ", milk", nil }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(state.Get(ctx, "basket:ann"))
	// Output: tea, milk true <nil>
}
