package engine

import "context"

const hostCache, slotFolder = "--cache-ram", "--slot-save-path"

// TemporaryFolder stands for one that lasts as long as the engine's process.
const TemporaryFolder = "."

// SavesSlots reports whether the build can write a slot to a file and read it back, as llama.cpp does.
func (e *Engine) SavesSlots() bool {
	return e.Fork == "" && e.flags.has(slotFolder) && !e.sets(slotFolder)
}

// SwapsSlots reports whether it can also keep a slot's prompt in the host's memory while another is served.
func (e *Engine) SwapsSlots() bool { return e.SavesSlots() && e.flags.has(hostCache) }

// MoveSlot has the first slot's state go to its file or come from there. The action is "save", "erase" or "restore".
func (s *Server) MoveSlot(ctx context.Context, action string) error {
	var reply struct {
		Written int64 `json:"n_written"`
	}
	err := s.call(ctx, "/slots/0?action="+action, map[string]any{"filename": "slot.bin"}, &reply)
	if err == nil && action == "save" && reply.Written == 0 {
		return &Failure{Kind: BadReply, Cause: "HTTP 200: nothing was written, so the engine may not be allowed into the folder"}
	}
	return err
}
