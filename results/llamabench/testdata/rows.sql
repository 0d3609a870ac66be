warning: "asserts" enabled, {performance} may be affected
CREATE TABLE IF NOT EXISTS llama_bench (
  build_commit TEXT,
  avg_ts REAL
);

INSERT INTO llama_bench (build_commit, build_number, cpu_info, gpu_info, backends, model_filename, model_type, model_size, model_n_params, n_batch, n_threads, n_gpu_layers, flash_attn, tensor_split, tensor_buft_overrides, n_prompt, n_gen, n_depth, test_time, avg_ts, stddev_ts) VALUES ('abc1234', '7001', 'Example CPU', 'Example GPU', 'Vulkan', 'Ann's models/wren.gguf', 'wren 3B Q4_K - Medium', '2000000000', '3100000000', '2048', '8', '99', '1', '0.00', 'ffn_(up|down)\.w=CPU', '256', '0', '0', '2026-03-04T05:06:07Z', '1500.5', '12.25');
INSERT INTO llama_bench (build_commit, build_number, cpu_info, gpu_info, backends, model_filename, model_type, model_size, model_n_params, n_batch, n_threads, n_gpu_layers, flash_attn, tensor_split, tensor_buft_overrides, n_prompt, n_gen, n_depth, test_time, avg_ts, stddev_ts) VALUES ('abc1234', '7001', 'Example CPU', 'Example GPU', 'Vulkan', 'Ann's models/wren.gguf', 'wren 3B Q4_K - Medium', '2000000000', '3100000000', '2048', '8', '99', '1', '0.00', 'ffn_(up|down)\.w=CPU', '0', '64', '1024', '2026-03-04T05:06:07Z', '80.25', '0.5');
INSERT INTO llama_bench (build_commit, build_number, cpu_info, gpu_info, backends, model_filename, model_type, model_size, model_n_params, n_batch, n_threads, n_gpu_layers, flash_attn, tensor_split, tensor_buft_overrides, n_prompt, n_gen, n_depth, test_time, avg_ts, stddev_ts) VALUES ('abc1234', '7001', 'Example CPU', 'Example GPU', 'Vulkan', 'Ann's models/wren.gguf', 'wren 3B Q4_K - Medium', '2000000000', '3100000000', '2048', '8', '20', '1', '0.00', 'ffn_(up|down)\.w=CPU', '256', '64', '0', '2026-03-04T05:06:07Z', '210.75', '0');
