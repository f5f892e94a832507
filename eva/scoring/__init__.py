"""Whose word is a trial's score: judges' answers, audits, raters and corrections."""
