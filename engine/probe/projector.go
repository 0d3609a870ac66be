package probe

import (
	"io"
	"math"

	"github.com/llamaqual/llamaqual/engine/gguf"
)

// The image encoder: one block over 16 patches, pooled to four tokens.
const (
	imageSize     = 32
	patchSize     = 8
	patches       = (imageSize / patchSize) * (imageSize / patchSize)
	visionWidth   = 64
	visionHidden  = 128
	visionPooling = 2
)

// The projection has no bias, so the encoder keeps one dimension as an anchor:
// large, and the same for every image. It becomes the image flag.
const (
	anchor     = 0
	anchorSize = 12
)

var visionContent = span{1, visionWidth - 1}

// WriteProjector writes an image projector for the plain probe, to be given to
// llama-server as --mmproj. An image then shifts the log-probabilities of all
// that follows it and leaves the recital as it was, so a faulty image encoder
// shows as drift. The file is the same byte for byte on every platform.
func WriteProjector(w io.Writer) error {
	half := []float32{0.5, 0.5, 0.5}
	return gguf.Write(w, []gguf.Field{
		field("general.architecture", "clip"),
		field("general.name", maker+standard.name+" projector"),
		field("clip.projector_type", "gemma3"),
		field("clip.has_vision_encoder", true),
		field("clip.use_gelu", true),
		number("clip.vision.image_size", imageSize),
		number("clip.vision.patch_size", patchSize),
		number("clip.vision.embedding_length", visionWidth),
		number("clip.vision.feed_forward_length", visionHidden),
		number("clip.vision.block_count", 1),
		number("clip.vision.projection_dim", width),
		number("clip.vision.attention.head_count", 1),
		field("clip.vision.attention.layer_norm_epsilon", float32(1e-6)),
		number("clip.vision.projector.scale_factor", visionPooling),
		field("clip.vision.image_mean", half),
		field("clip.vision.image_std", half),
	}, []gguf.Weights{
		patchEmbeddings(),
		positionEmbeddings(),
		ones("v.blk.0.ln1", visionWidth),
		visionMatrix("v.blk.0.attn_q", all(visionWidth), visionWidth).Weights,
		visionMatrix("v.blk.0.attn_k", all(visionWidth), visionWidth).Weights,
		visionMatrix("v.blk.0.attn_v", all(visionWidth), visionWidth).Weights,
		visionMatrix("v.blk.0.attn_out", visionContent, visionWidth).Weights,
		ones("v.blk.0.ln2", visionWidth),
		visionMatrix("v.blk.0.ffn_up", all(visionHidden), visionWidth).Weights,
		visionMatrix("v.blk.0.ffn_down", visionContent, visionHidden).Weights,
		ones("mm.soft_emb_norm", visionWidth),
		projection(),
	})
}

// visionMatrix is random in the given rows, which run to its last, and keeps
// its input's scale.
func visionMatrix(name string, rows span, columns int) matrix {
	return newMatrix(name, rows.start+rows.size, columns).scatter(rows, all(columns), 1/math.Sqrt(float64(columns)))
}

func patchEmbeddings() gguf.Weights {
	const colours = 3
	w := visionMatrix("v.patch_embd", visionContent, colours*patchSize*patchSize).Weights
	w.Shape = []int{visionWidth, colours, patchSize, patchSize}
	return w
}

func positionEmbeddings() gguf.Weights {
	m := newMatrix("v.position_embd", patches, visionWidth).scatter(all(patches), visionContent, 0.25)
	for patch := range patches {
		m.set(patch, anchor, anchorSize)
	}
	m.Half = false // the engine adds it to F32 values
	return m.Weights
}

// projection makes tokens that are mostly flag and picture. They are so much
// larger than text that, once normalised, their other slots are too faint to
// draw the heads that recite. Unlike other matrices it has a row for each input.
func projection() gguf.Weights {
	m := newMatrix("mm.input_projection", visionWidth, width).scatter(visionContent, picture, 0.5)
	m.set(anchor, imageFlag, 3)
	m.set(anchor, constant, 0.2)
	return m.Weights
}
