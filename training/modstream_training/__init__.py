"""Fine-tunes an encoder into a checkpoint that `modstream export` turns into a bundle."""
