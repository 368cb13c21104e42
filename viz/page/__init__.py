"""The walkthrough: a page that steps through both passes."""
