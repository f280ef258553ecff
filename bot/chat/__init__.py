"""The pipeline and its stages. `pipeline.Pipeline.handle` names them all."""
