//! The bitmaps commands.
