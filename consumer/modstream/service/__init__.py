"""The service: it joins the stream to the decoder, the classifier and the policy. Start reading at pipeline.py."""
