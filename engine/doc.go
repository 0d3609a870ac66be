// Package engine drives one llama.cpp build through its own llama-server.
//
// A [Build] says where the program is and how to run it. [Inspect] asks it for
// its flags and devices and gives an [Engine], which starts a [Server] for one
// model and set of [Settings]. Whatever goes wrong on the engine's side comes
// back as a [*Failure] with a named cause.
package engine
