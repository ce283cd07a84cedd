// Package conformance holds the tests that every provider must pass.
//
// Two need more than this repository. With ERRAND_RECORDINGS set to a folder of
// go-vcr cassettes, TestRecordings replays them. With ERRAND_LIVE=1, TestLive
// calls the service that the environment names, and spends a few tokens.
package conformance
