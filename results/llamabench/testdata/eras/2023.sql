CREATE TABLE IF NOT EXISTS test (
  build_commit TEXT,
  metal INTEGER,
  avg_ts REAL
);

INSERT INTO test (build_commit, build_number, cuda, metal, gpu_info, model_type, n_batch, f16_kv, n_gpu_layers, mul_mat_q, n_prompt, n_gen, avg_ts, stddev_ts) VALUES ('aaa1111', '1200', '0', '1', 'Apple M9', 'wren 3B mostly Q5_0', '512', '1', '99', '1', '256', '0', '640.250000', '3.500000');
