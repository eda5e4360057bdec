"""The taggers to compare with: counting ones, Brill's, CRFsuite and the textbook BiLSTM-CRF."""
