const TIMECODE = /^(\d{2,}):([0-5]\d):([0-5]\d),(\d{3})$/;

export function parseTimecode(text: string): number {
  const match = TIMECODE.exec(text);
  if (!match) throw new SyntaxError(`bad timecode: ${text}`);
  const [hours, minutes, seconds, ms] = match.slice(1).map(Number);
  return ((hours * 60 + minutes) * 60 + seconds) * 1000 + ms;
}

export function formatTimecode(ms: number): string {
  const pad = (value: number, width: number) => String(Math.floor(value)).padStart(width, "0");
  return `${pad(ms / 3_600_000, 2)}:${pad((ms / 60_000) % 60, 2)}:${pad((ms / 1000) % 60, 2)},${pad(ms % 1000, 3)}`;
}
