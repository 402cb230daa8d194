// The core's `Disk`, one system call a function. Errors go back to it as they are thrown.

import { transcode } from 'node:buffer';
import fs from 'node:fs';

/** In the order of the core's `Mode`: read, append, create new. */
const FLAGS = ['r', 'a+', 'wx'];

export function openFile(path: string, mode: number): number {
  return fs.openSync(path, FLAGS[mode] as string, 0o600);
}

export function closeFile(file: number): void {
  fs.closeSync(file);
}

export function fileSize(file: number): number {
  return fs.fstatSync(file).size;
}

export function readAt(file: number, offset: number, buffer: Uint8Array): number {
  return fs.readSync(file, buffer, 0, buffer.length, offset);
}

export function appendBytes(file: number, bytes: Uint8Array): number {
  return fs.writeSync(file, bytes);
}

export function syncFile(file: number): void {
  fs.fdatasyncSync(file);
}

export function createFolders(path: string): void {
  fs.mkdirSync(path, { recursive: true, mode: 0o700 });
}

export function syncFolder(path: string): void {
  // Windows does not sync a folder.
  if (process.platform === 'win32') return;
  const folder = fs.openSync(path, 'r');
  try {
    fs.fsyncSync(folder);
  } finally {
    fs.closeSync(folder);
  }
}

export function renameFile(from: string, to: string): void {
  fs.renameSync(from, to);
}

export function linkFile(from: string, to: string): void {
  fs.linkSync(from, to);
}

export function removeFile(path: string): void {
  fs.unlinkSync(path);
}

export function realPath(path: string): string {
  return fs.realpathSync.native(path);
}

export function isFile(path: string): boolean {
  return fs.statSync(path).isFile();
}

export function fileIdentity(file: number): bigint {
  return fs.fstatSync(file, { bigint: true }).ino;
}

export function pathIdentity(path: string): bigint | undefined {
  return fs.statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;
}

export function sleepBlocking(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** For text that is not all ASCII, as no digest with a header is, this is twice as quick as `TextDecoder`. */
export function decodeUtf8(bytes: Uint8Array): string {
  // Bun has `transcode`, but it only throws.
  if (process.versions.bun) return new TextDecoder().decode(bytes);
  return transcode(bytes, 'utf8', 'utf16le').toString('utf16le');
}
