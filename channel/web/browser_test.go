package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/errand/errand"
	"github.com/errand/errand/errandtest"
	"github.com/errand/errand/internal/test/browsertest"
)

const plan = `Here is a plan that keeps the hills for the cool hours, with **vegetarian** lunches as you like them.

| When | Where | Cost |
|---|---|--:|
| Saturday morning | Alfama and the castle | €15 |
| Saturday evening | Sunset at Senhora do Monte | Free |
| Sunday | Sintra, by train from Rossio | €25 |`

func TestPageChatsDownloadsAndReminds(t *testing.T) {
	script := errandtest.Script(
		errandtest.Say(plan),
		errandtest.Call("artifact_create", `{"filename": "lisbon-weekend.md", "content": `+strconv.Quote(plan)+`}`),
		errandtest.Call("schedule_task", `{"description": "Remind them to book the castle", "delay_seconds": 1}`),
		errandtest.Say("Saved, and I will remind you."),
		errandtest.Say("Time to book the castle. The 9:00 slot is the quietest."),
	)
	b := openTab(t, errand.Config{Provider: script})
	b.pictures("empty")
	b.Click(".suggestions button:nth-child(2)")
	b.WaitText("#log table", "Sintra")
	contains(t, errandtest.Transcript(script.Last()), "Europe/Lisbon")
	b.write("Save that as a file, and remind me to book the castle")
	b.WaitText("#log .message:has(.label)", "Time to book")
	equal(t, b.Count(".user"), 2)
	b.is(`!welcome.checkVisibility()`)
	b.pictures("chat")
	browsertest.Run(b.Page, chromedp.EmulateViewport(900, 820, chromedp.EmulateScale(2)))
	b.Screenshot("web-chat") // docs/images/web-chat.png

	folder := t.TempDir()
	browsertest.Call(b.Page, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder, EventsEnabled: new(true)})
	browsertest.Run(b.Page, chromedp.WaitEvent(browser.DownloadProgress,
		func(e browser.EventDownloadProgress) bool { return e.State == "completed" }, chromedp.Click(chromedp.CSS("a.file"))))
	saved, err := os.ReadFile(filepath.Join(folder, "lisbon-weekend.md"))
	must(t, err)
	equal(t, string(saved), plan)

	b.Type("#text", "/re")
	b.WaitText("#commands [aria-selected=true]", "/reset")
	b.write("")
	equal(t, b.Count(".user"), 2) // that only filled the command in
	b.write("")
	b.Click(".confirm .danger")
	b.WaitText("#log", "Everything is erased")
	b.Wait(`document.querySelectorAll("#log .message, #pending .message").length == 1`)
}

func TestPageReloadsInMidStreamAndStops(t *testing.T) {
	first, second := make(dictation), make(dictation)
	b := openTab(t, errand.Config{Provider: errandtest.Script(first.answer, second.answer)})
	b.write("How do I retry a request in Go?")
	b.dictate(first, "## Retry with back-off\n\nWait longer after each failure, and give up when `ctx` ends:", "ends:")
	b.Type("#text", "half a thought")
	b.Reload()
	b.WaitText("#log", "How do I retry")
	b.WaitText("#progress h2", "Retry with back-off")
	b.is(`text.value == "half a thought"`)
	const code = "// retry calls f until it succeeds.\nfor wait := 250 * time.Millisecond; f() != nil; wait *= 2 {\n\tlog.Printf(\"trying again in %v\", wait)\n}"
	first <- "\n\n```go\n" + code + "\n```\n\n"
	b.dictate(first, "1. Add **jitter**, so that clients do not move in step.\n2. Honour [Retry-After](https://example.com/retry).\n\n> Retry only what is safe to repeat.", "to repeat")
	b.pictures("streaming")
	close(first)
	b.WaitText("#log", "safe to repeat")
	b.Wait(`progress.hidden`)

	b.allowClipboard()
	b.Click("#log .code .copy")
	b.Wait(`announcer.textContent == "Copied"`)
	equal(t, browsertest.Eval[string](b.Page, `navigator.clipboard.readText()`), code)

	b.write("")
	b.dictate(second, "This will be cut", "be cut")
	b.Type("#text", kb.Escape)
	b.WaitText("#log .agent:last-child", "This will be cut")
	b.Wait(`progress.hidden && document.getElementById("stop").hidden`)
}

func TestPageShowsASilentTurnAndClearsOnErasure(t *testing.T) {
	b := openTab(t, errand.Config{Provider: errandtest.Script(make(dictation).answer)})
	const busy = `progress.checkVisibility() && document.getElementById("stop").checkVisibility()`
	b.write("Think this over")
	b.Wait(busy)
	b.post("Still thinking")
	b.WaitText("#log", "Still thinking")
	b.is(busy)
	b.Reload()
	b.Wait(busy)
	b.Screenshot("web-busy")

	must(t, b.agent.Erase(t.Context(), chatOf("ann")))
	b.Wait(`welcome.checkVisibility() && progress.hidden && !/Think|thinking/.test(document.body.textContent)`)
	b.Screenshot("web-erased")
	b.post("Afresh")
	b.WaitText("#log", "Afresh")
}

func TestPageLosesNothingToABadConnection(t *testing.T) {
	b := openTab(t, errand.Config{})
	var attempts atomic.Int32
	b.fault.Store(new(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost { // the message arrives, and the answer is lost
			b.agent.ServeHTTP(httptest.NewRecorder(), r)
			attempts.Add(1)
		}
		if strings.Contains(r.URL.Path, "/api/") {
			http.Error(w, "bad gateway", http.StatusBadGateway)
		} else {
			b.agent.ServeHTTP(w, r)
		}
	})))
	b.server.CloseClientConnections()
	b.write("Are you there?")
	b.WaitText("#pending", "Waiting to send")
	b.WaitText("#connection", "Reconnecting")
	b.pictures("offline")
	b.Reload()
	b.WaitText("#pending", "Waiting to send")
	b.post("Said meanwhile")
	b.fault.Store(nil)
	b.WaitText("#log", "Said meanwhile")
	b.WaitText("#log", "echo Are you there?")
	b.Wait(`!connection.textContent && !pending.children.length`)
	equal(t, attempts.Load() >= 2, true)
	equal(t, b.Count("#log .message"), 3)

	for _, offline := range []bool{true, false} {
		browsertest.Call(b.Page, network.OverrideNetworkState, network.OverrideNetworkStateParams{Offline: offline})
		b.Wait(fmt.Sprint(`connection.textContent.includes("You are offline") == `, offline))
	}

	browsertest.Call(b.Page, network.ClearBrowserCookies, struct{}{})
	b.server.CloseClientConnections()
	b.write("Still there?")
	b.WaitText(".failed", "You are not signed in")
	b.WaitText("#connection", "signed out")
	b.pictures("failed")
	browsertest.Call(b.Page, network.SetCookie, network.SetCookieParams{Name: "user", Value: "ann", URL: b.server.URL})
	b.Click(".retry")
	b.WaitText("#log", "echo Still there?")
}

func TestPageShowsARequestThatWasCancelled(t *testing.T) {
	refund := errandtest.Call("refund", `{"order": "7"}`)
	b := openTab(t, errand.Config{
		Provider: errandtest.Script(refund, refund, errandtest.Say("Refunded once."), errandtest.Say("The repeat was dropped.")),
		Tools:    []errand.Tool{refundTool(make(chan string, 2), errand.Approval{})},
	})
	b.write("Refund order 7")
	b.WaitText(".approve", "Approve")
	b.write("I said, refund order 7")
	b.Wait(`document.querySelectorAll(".approve").length == 2`)
	b.Type(".approve", kb.Enter)
	b.WaitText("#log", "Refunded once.")
	b.WaitText(".decision", "Cancelled")
	b.Reload()
	b.WaitText(".decision", "Cancelled")
	b.Screenshot("web-cancelled")
}

func TestPageAttachesAndApproves(t *testing.T) {
	runs := make(chan string, 2)
	script := errandtest.Script(errandtest.Call("refund", `{"order": "1042"}`), errandtest.Say("Done. The refund is on its way."))
	rule := errand.Approval{Describe: errand.Args(func(in struct{ Order string }) string { return "Refund order **" + in.Order + "** to your card" })}
	b := openTab(t, errand.Config{Provider: script, Tools: []errand.Tool{refundTool(runs, rule)}, Limits: errand.Limits{FileBytes: 1 << 20}})

	receipt := filepath.Join(t.TempDir(), "receipt.txt")
	must(t, os.WriteFile(receipt, []byte("order 1042"), 0o600))
	browsertest.Run(b.Page, chromedp.SetUploadFiles(chromedp.CSS("#picker"), []string{receipt}))
	b.is(`window.holding = (...files) => { const data = new DataTransfer(); files.forEach(f => data.items.add(f)); return data }`)
	browsertest.Eval[bool](b.Page, `(async () => {
		const canvas = new OffscreenCanvas(320, 200), pen = canvas.getContext("2d");
		pen.fillStyle = "wheat"; pen.fillRect(0, 0, 320, 200); pen.fillStyle = "teal"; pen.fillRect(120, 50, 80, 100);
		const photo = new File([await canvas.convertToBlob()], "vase.png", {type: "image/png"});
		return dispatchEvent(new ClipboardEvent("paste", {clipboardData: holding(photo)}));
	})()`)
	b.is(`dispatchEvent(new DragEvent("dragenter", {dataTransfer: holding(new File([], "a"))})) && !drop.hidden`)
	b.Screenshot("web-drop")
	b.is(`dispatchEvent(new DragEvent("drop", {dataTransfer: holding(new File(["x"], "extra.txt"), new File([new Uint8Array(2 << 20)], "video.mov"))}))`)
	b.WaitText("#problem", "video.mov is too large")
	b.Click(`[aria-label="Remove extra.txt"]`)
	b.Type("#text", "The vase arrived broken.")
	b.pictures("attached")
	b.write("")

	b.WaitText(".approval", "Refund order 1042")
	b.Wait(`document.querySelector("#log .picture img").naturalWidth == 320`)
	equal(t, b.Count("#log a.file"), 2)
	contains(t, errandtest.Transcript(script.Last()), "order 1042")
	b.pictures("approval")
	b.Type(".approve", kb.Enter)
	b.WaitText("#log", "on its way")
	equal(t, <-runs, "1042")
	b.Reload()
	b.WaitText(".decision", "Approved")
	equal(t, b.Count(".decision button"), 0)
	b.Type("#text", "/"+kb.ArrowDown)
	b.WaitText("#commands [aria-selected=true]", "/stop")
	b.pictures("commands")
}

func TestPageKeepsTheReadersPlace(t *testing.T) {
	b := openTab(t, errand.Config{})
	for i := range 70 {
		b.post(fmt.Sprint("Message ", i))
	}
	b.Reload()
	const atEnd = `scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 2`
	b.Wait(`document.querySelectorAll("#log .message").length == 50 && ` + atEnd)

	b.is(`scroller.scrollTop = 0, window.read = document.querySelector("#log .message"), window.place = read.getBoundingClientRect().top`)
	b.WaitText("#log", "Message 0")
	b.post("The newest")
	b.WaitText("#log", "The newest")
	b.is(`Math.abs(read.getBoundingClientRect().top - place) < 2`)
	equal(t, b.Count("#log .message"), 71)
	b.Click("#latest")
	b.post("Newer still")
	b.WaitText("#log", "Newer still")
	b.Wait(atEnd)

	b.is(`Object.defineProperty(document, "hidden", {value: true, writable: true})`)
	b.post("Unread")
	b.Wait(`document.title == "(1) Errand"`)
	b.server.CloseClientConnections()
	b.post("Said while there was no stream")
	b.is(`document.hidden = false, document.dispatchEvent(new Event("visibilitychange", {bubbles: true}))`)
	b.WaitText("#log", "no stream")
	b.is(`document.title == "Errand"`)
}

func TestPageKeepsHostileTextAsText(t *testing.T) {
	b := openTab(t, errand.Config{})
	const script = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	b.say(script + strings.Repeat("wide", 200))
	b.post(script + "\n\n![p](" + b.server.URL + "/p.png) [j](javascript:window.ran=1)\n\n```\"><img src=x>\n" + script + "\n```")
	body, kind := form("id", "1", "file:<img src=x onerror=alert(1)>.html", script)
	b.want(202, "POST", "api/messages", body, "Content-Type", kind)
	b.WaitText("#log .file", "<img src=x")
	b.WaitText("#log .bubble", script)
	b.WaitText("#log .code", script)
	equal(t, b.Count("#log :is(img, script, [onerror], [href^=javascript])"), 0)
	b.is(`!window.ran`)
	b.pictures("hostile")
}
