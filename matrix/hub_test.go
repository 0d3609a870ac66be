package matrix

import (
	"strings"
	"testing"
)

func TestTheHubFileThatIsChosen(t *testing.T) {
	workspace(t)
	model, _ := probeFiles(t)
	for _, test := range []struct{ files, plan, want string }{
		{"a-eagle3-Q4_K_M a-DFlash-Q4_K_M dspark-a-Q4_K_M a-mtp-Q4_K_M MTP-a-Q4_K_M z-Q4_K_M", "quants = 'Q4_K_M'", "z-Q4_K_M"},
		{"a-mtp-Q4_K_M z-Q8_0", "", "z-Q8_0"},
		{"a-MTP-Q4_K_M a-BF16", "", "a-MTP-Q4_K_M"},
		{"a-mtp-Q8_0 a-mtp-Q4_K_M", "", "a-mtp-Q4_K_M"},
		{"a-mtp-Q4_K_M z-Q8_0", "hf_file = 'a-mtp-Q4_K_M.gguf'", "a-mtp-Q4_K_M"},
		{"a-F16 a-IQ4_KS a-IQ4_KSS a-IQ4_KS_R4", "quants = 'iq4_ks'", "a-IQ4_KS"},
		{"a-F16 a-BF16_R16", "quants = 'BF16_R16'", "a-BF16_R16"},
		{"a-F16 a-MXFP4 a-MXFP4_R8", "quants = 'MXFP4_R8'", "a-MXFP4_R8"},
		{"a-F16 a-f8_e4m3", "quants = 'F8_E4M3'", "a-f8_e4m3"},
		{"a-F16 a-Q8_0", "quants = ['IQ4_K', 'IQ2_KT', 'Q6_0', 'Q8_KV', 'Q4_K_R4', 'BF16_R16', 'Q2_0', 'F8_E4M3']", "a-F16"},
		{"a-F16 a-Q8_0", "quants = 'ZQ3_NEW'\nhf_file = 'a-F16.gguf'", "a-F16"},
	} {
		files := map[string][]byte{}
		for _, name := range strings.Fields(test.files) {
			files[name+".gguf"] = model
		}
		site := newMirror(t, files)
		expand(t, "[[model]]\nhf = 'owner/repo'\n"+test.plan)
		site.wantSent(t, test.want+".gguf")
	}
}
