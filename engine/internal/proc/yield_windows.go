package proc

import "golang.org/x/sys/windows"

// Yield gives a child the lowest priority. If that fails, it only competes for the processor as any program does.
func Yield(pid int) {
	if child, err := windows.OpenProcess(windows.PROCESS_SET_INFORMATION, false, uint32(pid)); err == nil {
		_ = windows.SetPriorityClass(child, windows.IDLE_PRIORITY_CLASS)
		_ = windows.CloseHandle(child)
	}
}
